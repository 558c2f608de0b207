"""Bounds that the command line and the settings file share."""

DEFAULT_MIN_DURATION_S = 1.0
# Few healthy adults hold a vowel for longer, and hardly any patient does.
MAX_MIN_DURATION_S = 30.0
