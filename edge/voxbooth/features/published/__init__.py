"""The front ends of the published methods. A booth never loads them."""
