"""The operating system: systemd, memory and the wall clock."""
