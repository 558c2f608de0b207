"""What other throats, rooms, microphones and recorders do to a voice. Signals are at 25 kHz."""
