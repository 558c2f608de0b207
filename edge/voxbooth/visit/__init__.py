"""One person's turn: its states, whose each take is, and its one record."""
