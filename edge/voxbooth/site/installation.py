"""The steps of deploy/install.sh that must understand settings, microphones and models.

Standard output is for that script, and standard error for the operator.
"""

import hashlib
import json
import os
import re
from pathlib import Path

import click

from voxbooth.audio.capture.devices import MicrophoneError, stable_name
from voxbooth.audio.capture.parent import list_devices
from voxbooth.core.errors import VoxboothError
from voxbooth.model.loading import BUNDLED_MODEL, Model, ModelError
from voxbooth.settings.folders import find_folders
from voxbooth.settings.schema import load_settings
from voxbooth.site import state_files as state
from voxbooth.site.calibration_file import read_calibration
from voxbooth.site.installed_model import MOVING_ON, booth_model

_FILE = click.Path(path_type=Path)
_old_model_option = click.option("--old-model", type=_FILE, help="The old version's bundled model.")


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
@_old_model_option
def prepare(config_path: Path, given: Path | None, old_model: Path | None) -> None:
    """Check that this version can run a booth, and print `network` if the booth needs that."""
    settings = load_settings(given or config_path)
    state_dir = find_folders(settings, config_path).state
    try:
        booth_model(settings, config_path, state_dir)
        if old_model and not settings.screening.model:
            content = old_model.read_bytes()
            if content != BUNDLED_MODEL.read_bytes() and _is_calibrated(state_dir, content):
                Model(content, "The calibrated model")
                _keep(content, state_dir)
                if (state_dir / state.MODEL).read_bytes() == content:
                    click.echo(f"{config_path}: {MOVING_ON}", err=True)
    except ModelError as error:
        raise VoxboothError(
            f"The new version cannot use the model of {config_path}. {error} To go on with the new "
            "bundled model, run `voxbooth calibrate --remove`, and `voxbooth model rollback` if a "
            "model was installed. Then upgrade, and calibrate again."
        ) from error
    if settings.web.listen is not None or settings.mqtt.host is not None:
        click.echo("network")


@main.command()
@click.argument("config_path", type=_FILE)
@_old_model_option
def keep(config_path: Path, old_model: Path) -> None:
    """Before an uninstall, make the bundled model part of the data if it is calibrated."""
    state_dir = find_folders(load_settings(config_path), config_path).state
    content = old_model.read_bytes()
    if _is_calibrated(state_dir, content):
        _keep(content, state_dir)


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


def _is_calibrated(state_dir: Path, model: bytes) -> bool:
    path = state_dir / state.CALIBRATION
    sha256 = hashlib.sha256(model).hexdigest()
    return state.is_present(path) and read_calibration(path).model == sha256


def _keep(model: bytes, state_dir: Path) -> None:
    """Put the model where the bundled one stood: in use, or where `model rollback` leads."""
    for name in (state.MODEL, state.PREVIOUS_MODEL):
        path = state_dir / name
        if not state.is_present(path):
            with state.changing(state_dir):
                state.replace_file(path, model)
            click.echo(f"The calibrated model is kept as {path}.", err=True)
        if path.read_bytes() == model:
            return


if __name__ == "__main__":
    try:
        main()
    except VoxboothError as failure:
        raise SystemExit(f"Error: {failure}") from failure
