"""The log, its SQLite index, and the cases.

The log is the truth: a folder of JSON-lines files, to which records are appended. Only erasure and
retention remove lines. The index holds a copy of every record, and what follows from them: each
visit as staff have corrected it, and each open case. It can be deleted at any time.

`opening.open_index` is the way in. It locks the folder, imports whatever has changed, and yields a
`queries.Index`. To change anything, append a record to the log and let the index catch up:
`corrections` does so for staff, and `collecting` for records from elsewhere.
"""
