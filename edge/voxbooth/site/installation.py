"""The steps of deploy/install.sh that must understand settings, microphones and models.

Standard output is for that script, and standard error for the operator.
"""

import json
import os
import re
from pathlib import Path

import click

from voxbooth.audio.capture.devices import MicrophoneError, stable_name
from voxbooth.audio.capture.parent import list_devices
from voxbooth.core.errors import VoxboothError
from voxbooth.model.loading import ModelError
from voxbooth.settings.folders import find_folders
from voxbooth.settings.questions_file import booth_questions
from voxbooth.settings.schema import load_settings
from voxbooth.site.installed_model import MOVING_ON, booth_model, is_kept

_FILE = click.Path(path_type=Path)


@click.group()
def main() -> None:
    """For deploy/install.sh."""


@main.command()
@click.argument("example", type=_FILE)
@click.argument("output", type=_FILE)
def first_settings(example: Path, output: Path) -> None:
    """Write the example settings, with the microphone filled in if that can be settled."""
    text = example.read_text(encoding="utf-8")
    if microphone := _choose_microphone():
        line = f"device = {json.dumps(microphone, ensure_ascii=False)}  # From `voxbooth devices`."
        text = re.sub(r"(?m)^# device = .*$", lambda _: line, text)
        click.echo(f"The booth will listen to {microphone!r}.", err=True)
    else:
        click.echo("No microphone was chosen, so the booth will take the default input.", err=True)
    output.write_text(text, encoding="utf-8")


@main.command()
@click.argument("config_path", type=_FILE)
@click.option("--settings", "given", type=_FILE, help="What is about to become CONFIG_PATH.")
def prepare(config_path: Path, given: Path | None) -> None:
    """Check that this version can run a booth, and print `network` if the booth needs that."""
    settings = load_settings(given or config_path)
    booth_questions(settings, config_path)
    state_dir = find_folders(settings, config_path).state
    try:
        if is_kept(booth_model(settings, config_path, state_dir), state_dir):
            click.echo(f"{config_path}: {MOVING_ON}", err=True)
    except ModelError as error:
        raise VoxboothError(
            f"The new version cannot use the model of {config_path}. {error} To go on with the new "
            "bundled model, run `voxbooth calibrate --remove`, and `voxbooth model rollback` if a "
            "model was installed. Then upgrade, and calibrate again."
        ) from error
    if settings.web.listen is not None or settings.mqtt.host is not None:
        click.echo("network")


def _choose_microphone() -> str | None:
    try:
        # The rest are ALSA's aliases, which may stand for another card after the next boot.
        cards = [stable_name(device.name) for device in list_devices() if "(hw:" in device.name]
    except MicrophoneError as error:
        click.echo(error, err=True)
        return None
    names = [name for name in cards if cards.count(name) == 1]
    if len(cards) == 1:
        return cards[0]
    if not names or not os.isatty(0):
        return None
    for number, name in enumerate(names, 1):
        click.echo(f"{number}  {name}", err=True)
    chosen: int = click.prompt("Which microphone", type=click.IntRange(1, len(names)), err=True)
    return names[chosen - 1]


if __name__ == "__main__":
    try:
        main()
    except VoxboothError as failure:
        raise SystemExit(f"Error: {failure}") from failure
