"""The monitor's threads and their supervision."""
