"""Log folders with made-up records, for tests and benchmarks of the history."""

import random
import uuid
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec.structs import replace

from voxbooth.core.records import Phonation, Sentence, Stamped
from voxbooth.store.layout import FORMAT, file_name, format_time
from voxbooth.visit.history import replay

MODEL = "5c1e" * 16


def phonation(score=0.2, reason=None, *, threshold=0.5, **fields):
    """Return a phonation as the screener makes it. A reason makes it a retry."""
    usual = {
        "id": uuid.uuid4().hex,
        "verdict": "retry" if reason else "refer" if score >= threshold else "typical",
        "model": MODEL,
        "start_s": 1.0,
        "end_s": 4.0,
        "duration_s": 0.5 if reason == "too_short" else 3.0,
    }
    score = None if reason else score
    return Phonation(reason=reason, score=score, threshold=threshold, **usual | fields)


def sentence(score=0.2, reason=None, **fields):
    """Return a sentence as the screener makes it. A reason spoils it."""
    usual = {"id": uuid.uuid4().hex, "model": MODEL, "start_s": 5.0, "end_s": 9.0, "f0_hz": 190.0}
    if not reason:
        usual |= {"basis": ("vowel", "sentence"), "score": score, "threshold": 0.6, "cpps_db": 7.5}
    return Sentence(reason=reason, duration_s=4.0, **usual | fields)


class MadeUpLog:
    """Times are ISO text or datetimes, in UTC. What is logged is returned as its JSON's fields."""

    def __init__(self, folder, booth="hall"):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.booth = folder, booth
        self.run, self.seq = uuid.uuid4().hex[:16], 0

    def path(self, kind):
        return self.folder / file_name(kind, 1, datetime(2026, 1, 1))

    def take(self, time, *args, **fields):
        """Log a visit of one take, and return that take."""
        return self.visit(time, phonation(*args, **fields))[0]

    def visit(self, time, *takes, **fields):
        """Log these takes as one visit, and return them."""
        visit_id = takes[0].visit or uuid.uuid4().hex
        takes = [replace(take, visit=visit_id, saved=True) for take in takes]
        logged = [self._write(time, _own_fields(take)) for take in takes]
        usual = {"saved": True, "ending": None, "shown": None, "voice_verdict": None}
        self._write(time, _own_fields(replace(replay(takes), **usual | fields)))
        return logged

    def old_take(self, time, *args, **fields):
        """Log a phonation in format 1, which had no visits."""
        record = _own_fields(phonation(*args, **fields))
        del record["visit"]
        return self._write(time, record | {"format": 1})

    def event(self, time, event, **fields):
        if event == "start":
            self.run = uuid.uuid4().hex[:16]
        return self._write(time, {"type": "event", "event": event, "message": event} | fields)

    def window(self, time, visit):
        fields = {"type": "window", "t_s": 1.5, "score": 0.5, "rolling": 0.5, "visit": visit}
        return self._write(time, fields)

    def _write(self, time, record):
        self.seq += 1
        unix_s = datetime.fromisoformat(str(time)).replace(tzinfo=UTC).timestamp()
        stamp = {"format": FORMAT, "booth": self.booth, "run": self.run, "seq": self.seq}
        record = stamp | {"time": format_time(unix_s), "clock_synced": True} | record
        with self.path(record["type"]).open("ab") as file:
            file.write(msgspec.json.encode(record) + b"\n")
        return record


def _own_fields(record):
    unset = msgspec.structs.asdict(Stamped()).items()
    return dict(pair for pair in msgspec.to_builtins(record).items() if pair not in unset)


def fill_busy_booth(log, first_day, days, takes_a_day, seed=0):
    """Write whole records for a booth that is open nine hours a day, in a room that gets louder."""
    chance = random.Random(seed)
    log.event(first_day, "start")
    for number in range(days):
        day, drift = first_day + timedelta(days=number), number / days
        for hour in range(24):
            floor_dbfs = round(
                chance.gauss(-66 + 6 * (drift > 0.7) + 2 * (day.weekday() < 5), 2), 1
            )
            log.event(day + timedelta(hours=hour), "heartbeat", noise_floor_dbfs=floor_dbfs)
        if number % 11 == 9:
            message = "The microphone is not connected. Plug it in."
            log.event(day + timedelta(hours=23.1), "fault", fault="microphone", message=message)
            log.event(
                day + timedelta(hours=chance.uniform(23.2, 24)), "recovery", fault="microphone"
            )
        for take in range(takes_a_day(day)):
            time = day + timedelta(hours=8 + 9 * take / takes_a_day(day))
            code = f"P{take + 1}" if day.weekday() == 2 else None
            log.take(time, participant=code, **_whole_take(chance, drift))


def _whole_take(chance, drift):
    identity = {"id": f"{chance.getrandbits(128):032x}", "microphone": "USB Audio Device"}
    if chance.random() < 0.14:
        reasons = ["too_short"] * 6 + ["noisy"] * 3 + ["unsteady", "unsteady", "clipped"]
        return identity | {"reason": chance.choice(reasons)}
    score = chance.betavariate(1.5 + 0.5 * (drift > 0.7), 4)
    measures = {
        "severity": 70 * score,
        "f0_hz": chance.uniform(100, 240),
        "f0_sd_hz": 1 + 4 * score,
        "cpps_db": 17 - 10 * score,
        "hnr_db": 25 - 16 * score,
        "jitter_percent": 0.2 + score,
        "shimmer_percent": 2 + 5 * score,
        "level_dbfs": chance.gauss(-24, 3),
        "snr_db": chance.gauss(40, 3),
    }
    trace = [round(min(1, max(0, chance.gauss(score, 0.03))), 3) for _ in range(48)]
    rounded = {name: round(value, 2) for name, value in measures.items()}
    return identity | rounded | {"score": round(score, 4), "trace": trace}
