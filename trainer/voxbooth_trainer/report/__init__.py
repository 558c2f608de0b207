"""What `evaluate` writes: metrics.json, scores as CSV, and report.html."""
