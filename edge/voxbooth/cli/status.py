"""`voxbooth status`."""

import sys
import time
from datetime import datetime, timedelta
from pathlib import Path

import click
import msgspec

from voxbooth.cli.options import config_option, json_option
from voxbooth.core.records import short_id
from voxbooth.settings.folders import find_booth
from voxbooth.site.status import Status, read_status

HEALTHY, FAULTY, DEAF, NOT_RUNNING = range(4)


@click.command()
@config_option
@json_option
def command(config_path: Path | None, as_json: bool) -> None:
    """Say how the running monitor is.

    Exits with 0 if it hears, 1 if it hears but a fault stands, 2 if it is deaf, and 3 if it is not
    running.
    """
    runtime_dir = find_booth(config_path)[1].runtime
    status = read_status(runtime_dir)
    if as_json:
        click.echo(msgspec.json.encode(_as_fields(status)))
    elif status:
        click.echo("\n".join(f"{label:<13}{text}" for label, text in _as_rows(status)))
    else:
        click.echo(
            f"No monitor is running (there is no status in {runtime_dir}). "
            "Start one with `voxbooth monitor`, or see `systemctl status voxbooth`."
        )
    if status is None:
        sys.exit(NOT_RUNNING)
    sys.exit(DEAF if not status.hears else FAULTY if status.faults else HEALTHY)


def _as_fields(status: Status | None) -> dict[str, object]:
    if status is None:
        return {"running": False, "hears": False}
    fields = msgspec.structs.asdict(status)
    age_s = status.audio_age_s
    return {
        "running": True,
        "hears": status.hears,
        "started": _moment(status.started_monotonic_s).isoformat(),
        "since": _moment(_since_s(status)).isoformat(),
        "audio_age_s": None if age_s is None else round(age_s, 1),
        **{key: value for key, value in fields.items() if not key.endswith("_monotonic_s")},
    }


def _as_rows(status: Status) -> list[tuple[str, str]]:
    state = "hears" if status.hears else "DEAF"
    if not status.hears and status.state != "deaf":
        state = "DEAF (the monitor is stuck; restart it)"
    floor = status.noise_floor_dbfs
    room = "" if floor is None else f", room noise {floor:.0f} dBFS"
    source = f"calibration {status.calibration}" if status.calibration else "the model's own"
    takes = {
        name.removeprefix("phonations_"): count
        for name, count in status.counters.items()
        if name.startswith("phonations_")
    }
    return [
        ("Booth", f"{status.booth}, running since {_ago(status.started_monotonic_s)}"),
        ("State", f"{state} since {_ago(_since_s(status))}"),
        ("Microphone", (status.microphone or "none yet") + room),
        ("Model", f"{status.model[:12]}, threshold {status.threshold:.2f} ({source})"),
        ("Log", status.log_dir or "none"),
        ("Takes", _counts(takes)),
        ("Last result", _last_result(status)),
        ("Fault counts", _counts(dict(status.fault_counts))),
        *(("FAULT", f"{name}: {message}") for name, message in status.faults.items()),
    ]


def _since_s(status: Status) -> float:
    stuck = not status.hears and status.state != "deaf"
    return (status.last_audio_monotonic_s if stuck else None) or status.since_monotonic_s


def _last_result(status: Status) -> str:
    result = status.last_result
    if result is None:
        return "none since the start"
    moment = datetime.fromisoformat(result["time"]).astimezone()
    detail = result["reason"] or f"score {result['score']:.2f}"
    return f"{result['verdict']} ({detail}), {short_id(result['id'])}, {moment:%Y-%m-%d %H:%M:%S}"


def _counts(counts: dict[str, float]) -> str:
    return ", ".join(f"{name} {count:.0f}" for name, count in counts.items()) or "none"


def _moment(monotonic_s: float) -> datetime:
    unix_s = time.time() - (time.monotonic() - monotonic_s)
    return datetime.fromtimestamp(round(unix_s)).astimezone()


def _ago(monotonic_s: float) -> str:
    age = timedelta(seconds=round(time.monotonic() - monotonic_s))
    return f"{_moment(monotonic_s):%Y-%m-%d %H:%M:%S} ({age} ago)"
