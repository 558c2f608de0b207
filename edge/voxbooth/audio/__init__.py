"""Microphone and file sources, resampling and the ring buffer."""
