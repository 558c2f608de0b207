"""What the log says afterwards: CSV, summaries and printable pages, from one booth or many."""
