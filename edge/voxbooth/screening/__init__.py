"""From samples to takes, visits and verdicts."""
