"""Pure signal processing, shared by the monitor and the trainer."""
