"""Settings, the supervising loop and systemd."""
