"""`voxbooth collect`"""

import signal
import threading
from pathlib import Path

import click

from voxbooth.cli.history_options import log_dir_option, open_logs, progress_bar
from voxbooth.cli.options import config_option
from voxbooth.cli.text_output import printable
from voxbooth.core.errors import VoxboothError, needs_extra
from voxbooth.core.records import Visit
from voxbooth.core.staff_records import Amendment, Examination
from voxbooth.settings.folders import find_booth
from voxbooth.settings.schema import Settings, SettingsError
from voxbooth.store.collecting import Collector, bytes_in, find_logs
from voxbooth.store.editing import explained


@click.command()
@click.argument("sources", nargs=-1, type=click.Path(path_type=Path), metavar="[FOLDER]...")
@click.option("--mqtt", is_flag=True, help="Go on collecting from the settings' MQTT broker.")
@log_dir_option
@config_option
def command(
    sources: tuple[Path, ...], mqtt: bool, log_dir: Path | None, config_path: Path | None
) -> None:
    """Gather booths' records into one log folder, the hub.

    Each FOLDER is a copy of a booth's log, or holds several, as a USB stick may. It is only read.
    Collecting twice changes nothing, and an erasure in any copy wins.
    """
    if not (sources or mqtt):
        raise click.UsageError("Name the folders to collect from, or give --mqtt.")
    settings, folders, config_path = find_booth(config_path)
    hub = log_dir or folders.log
    if mqtt and settings.mqtt.host is None:
        raise SettingsError("--mqtt needs a broker. Set `host` under [mqtt], and give --config.")
    logs = [log for source in sources for log in _logs_in(source, hub)]
    with explained(hub):
        hub.mkdir(0o750, parents=True, exist_ok=True)
    if logs:
        _copy(logs, hub, settings)
    if mqtt:
        with needs_extra("mqtt"):
            from voxbooth.outputs.mqtt.subscriber import Subscriber
        closing = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: closing.set())
        Subscriber(hub, settings, config_path, _tell).run(closing)


def _logs_in(source: Path, hub: Path) -> list[Path]:
    if logs := [log for log in find_logs(source) if log.resolve() != hub.resolve()]:
        return logs
    raise VoxboothError(
        f"{source} holds no other voxbooth log. Name the copy of a booth's log folder, which has "
        "files such as visits-*.jsonl, and give the hub with --log-dir."
    )


def _copy(logs: list[Path], hub: Path, settings: Settings) -> None:
    done, total, told = 0, sum(map(bytes_in, logs)), []
    with open_logs([hub], None, may_be_empty=True) as index, progress_bar("Collecting") as show:

        def advance(size: int) -> None:
            nonlocal done
            show(done := done + size, total)

        for log in logs:
            collector = Collector(index, settings.log.retention_days)
            collector.copy(log, advance)
            added = collector.added
            told.append(
                f"{log}: new visits: {added[Visit]}, corrections and findings: "
                f"{added[Amendment] + added[Examination]}, records in all: {added.total()}."
            )
            told += [f"  {remark}" for remark in collector.remarks()]
        collector.expire()
    for line in told:
        click.echo(printable(line))


def _tell(message: str) -> None:
    click.echo(printable(message), err=True)
