"""Reading audio files, folders and pipes."""
