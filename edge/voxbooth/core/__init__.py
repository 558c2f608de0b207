"""What every other folder shares: errors, the clock, records and the snapshot."""
