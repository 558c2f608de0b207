"""The index's tables. After any change here or to the rows, raise VERSION: it is then rebuilt."""

from hashlib import sha256

VERSION = 6

# Every record's row begins so. `run` and `seq` identify it in every copy of the log, and `file`,
# `at` and `size` say where its line is. `time` is Unix time.
_LINE = "run INTEGER, seq INTEGER, file INTEGER, at INTEGER, size INTEGER, time REAL"
_ONCE = "PRIMARY KEY (run, seq)) WITHOUT ROWID"
RECORD_TABLES = ("visits", "takes", "events", "corrections")

TABLES = f"""
-- survey.py explains the stamps.
CREATE TABLE folders (place INTEGER PRIMARY KEY, stamp INTEGER);
-- `size` and `crc` are of the bytes that have been read, and `stamp` is set once that is all.
-- `repeats` counts the records that were passed over, because another file has them too.
CREATE TABLE files (id INTEGER PRIMARY KEY, folder INTEGER, name TEXT, stamp INTEGER,
    size INTEGER DEFAULT 0, crc INTEGER DEFAULT 0, damaged INTEGER DEFAULT 0,
    repeats INTEGER DEFAULT 0, UNIQUE (folder, name));
-- `renamed` is set where `booth` is not the name in the records. Staff's runs have no times.
CREATE TABLE runs (id INTEGER PRIMARY KEY, name TEXT UNIQUE, booth TEXT, renamed INTEGER DEFAULT 0,
    first REAL, last REAL);
-- `key` stands for a visit's id, and `number` is the start of the record's own id.
CREATE TABLE visits ({_LINE}, key INTEGER, number TEXT, code TEXT, verdict TEXT, score REAL,
    threshold REAL, model TEXT, synced INTEGER, need TEXT, priority TEXT, grounds TEXT,
    voice_verdict TEXT, stray INTEGER, {_ONCE};
CREATE TABLE takes ({_LINE}, key INTEGER, number TEXT, code TEXT, kind TEXT, reason TEXT, {_ONCE};
CREATE TABLE events ({_LINE}, event TEXT, noise_floor_dbfs REAL, {_ONCE};
CREATE TABLE corrections ({_LINE}, key INTEGER, erases INTEGER, code_sha256 TEXT, {_ONCE};
-- What the corrections of each visit come to: the fields of log/amendments.py's Standing.
CREATE TABLE standings (key INTEGER PRIMARY KEY, recoded INTEGER, code TEXT, void INTEGER,
    erased INTEGER, disorder INTEGER, by_code INTEGER, revision INTEGER);
PRAGMA user_version = {VERSION};
"""

# Made after the first import, since sorting once is far quicker than inserting in random order.
INDEXES = (
    "visits_by_time ON visits (time)",
    "visits_by_key ON visits (key)",
    "visits_by_number ON visits (number)",
    "visits_by_code ON visits (code, time) WHERE code IS NOT NULL",
    "takes_by_time ON takes (time, run, seq, key, reason, kind) WHERE kind = 'phonation'",
    "takes_by_key ON takes (key)",
    "takes_by_number ON takes (number)",
    "events_by_name ON events (run, event)",
    "heartbeats ON events (time) WHERE event = 'heartbeat'",
    "corrections_by_key ON corrections (key)",
    "erased_codes ON corrections (code_sha256) WHERE code_sha256 IS NOT NULL",
    "new_codes ON standings (code) WHERE code IS NOT NULL",
    "void_visits ON standings (void) WHERE void",
    "erased_visits ON standings (erased) WHERE erased",
)


def key_of(visit_id: str) -> int:
    """Return the start of the id's SHA-256, since that is all that an erasure says of a visit."""
    return key_of_digest(sha256(visit_id.encode()).digest())


def key_of_digest(digest: bytes) -> int:
    return int.from_bytes(digest[:8], signed=True)
