"""The SQLite index of a log, which answers every question about it.

The log is the truth. The index holds only what is needed to find and count records, and where each
one's line is; whole records are read from the log. It can be deleted at any time.
"""
