"""The model file: its card, and loading and running it."""
