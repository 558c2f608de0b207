"""The microphone, read by a child process that can be killed."""
