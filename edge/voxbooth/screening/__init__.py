"""The one signal path, for a stream and for whole files."""
