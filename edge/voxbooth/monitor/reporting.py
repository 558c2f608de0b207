"""Saying how the booth is: the status file, systemd's status line and the hourly heartbeat."""

import os
from pathlib import Path

from voxbooth.core.snapshot import Snapshot
from voxbooth.monitor.booth import RunningBooth, as_text
from voxbooth.site.status import Status, StatusFile
from voxbooth.system import systemd

HEARTBEAT_S = 3600.0
_RESULT_FIELDS = ("id", "time", "verdict", "reason", "score", "saved")


class Reporter:
    def __init__(self, booth: RunningBooth, runtime_dir: Path | None) -> None:
        self._booth = booth
        self._runtime_dir = runtime_dir
        self._file = StatusFile(runtime_dir) if runtime_dir else None
        self._since_s = self._heartbeat_s = booth.started_monotonic_s
        self._deaf = True
        self._line = ""

    def report(self, now_s: float) -> None:
        snapshot = self._booth.snapshot
        if self._deaf != (snapshot.state == "deaf"):
            self._deaf, self._since_s = not self._deaf, now_s
        line = status_line(snapshot)
        if line != self._line:
            self._line = line
            systemd.notify(f"STATUS={line}")
        if now_s - self._heartbeat_s >= HEARTBEAT_S:
            self._heartbeat_s = now_s
            self._booth.event(
                "heartbeat",
                line,
                state=snapshot.state,
                noise_floor_dbfs=_rounded(snapshot.noise_floor_dbfs),
                faults=snapshot.faults,
                counters=rounded_counters(snapshot),
            )
        if self._file:
            self._write(self._file, snapshot)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _write(self, file: StatusFile, snapshot: Snapshot) -> None:
        booth, last = self._booth, self._booth.last_phonation
        status = Status(
            pid=os.getpid(),
            booth=snapshot.booth,
            run=snapshot.run,
            state=snapshot.state,
            started_monotonic_s=booth.started_monotonic_s,
            since_monotonic_s=self._since_s,
            last_audio_monotonic_s=snapshot.last_audio_monotonic_s,
            microphone=snapshot.microphone,
            level_dbfs=_rounded(snapshot.level_dbfs),
            noise_floor_dbfs=_rounded(snapshot.noise_floor_dbfs),
            model=snapshot.model,
            threshold=snapshot.threshold,
            calibration=booth.in_use.calibration,
            log_dir=as_text(booth.log_dir) if booth.log_dir else None,
            last_result=last and {key: last[key] for key in _RESULT_FIELDS},
            faults=snapshot.faults,
            fault_counts=booth.fault_counts,
            counters=rounded_counters(snapshot),
        )
        try:
            file.write(status)
        except OSError as error:
            booth.fault(
                "status",
                f"Cannot write the status file in {self._runtime_dir}: {error.strerror}. Screening "
                "goes on, but `voxbooth status` is blind. Set `runtime` under [folders].",
            )
        else:
            booth.recover("status")


def status_line(snapshot: Snapshot) -> str:
    """Anybody on the machine can read systemd's status line, so it tells no result."""
    if snapshot.state != "deaf":
        lead = f"Listening to {snapshot.microphone or 'the input'}; takes: {takes(snapshot)}."
    else:
        lead = "Deaf." if snapshot.faults else "Opening the microphone."
    return " ".join([lead, *snapshot.faults.values()])


def takes(snapshot: Snapshot) -> int:
    return round(sum(n for name, n in snapshot.counters.items() if name.startswith("phonations_")))


def rounded_counters(snapshot: Snapshot) -> dict[str, float]:
    counters = snapshot.counters.items()
    return {name: round(n, 3) if name.endswith("_s") else round(n) for name, n in counters}


def _rounded(level_dbfs: float | None) -> float | None:
    return None if level_dbfs is None else round(float(level_dbfs), 1)
