"""`voxbooth bench`: processing headroom and the wait for a verdict on this board."""

import platform
from pathlib import Path

import click
import msgspec

from voxbooth.cli.options import json_option, model_option
from voxbooth.core.clock import HOP_S
from voxbooth.core.errors import VoxboothError
from voxbooth.doctor.headroom import measure_headroom
from voxbooth.doctor.waits import measure_waits
from voxbooth.model.loading import load_model

_VOWELS = 15


@click.command("bench")
@model_option
@json_option
def command(model_path: Path | None, as_json: bool) -> None:
    """Measure how much of one core scoring needs here, and the wait for a verdict.

    It uses no microphone.
    """
    model = load_model(model_path)
    headroom, waits = measure_headroom(model, _VOWELS), measure_waits(model)
    if as_json:
        where = {"type": "bench", "machine": platform.machine(), "model": model.sha256}
        click.echo(msgspec.json.encode(where | headroom._asdict() | waits._asdict()))
    else:
        click.echo(
            f"{platform.machine()}, Python {platform.python_version()}, "
            f"recipe {model.card.recipe}, "
            "synthetic voices at 48 kHz; capture and outputs are not counted\n"
            f"During a vowel:   {headroom.cpu_share:.2%} of one core "
            f"({1 / headroom.cpu_share:.0f} times faster than real time)\n"
            f"In a quiet room:  {headroom.quiet_cpu_share:.2%} of one core\n"
            f"Slowest hop:      {headroom.slowest_hop_ms:.1f} ms "
            f"of the {1000 * HOP_S:.0f} ms it has"
        )
        for task, wait_s in zip(("vowel:   ", "sentence:"), waits, strict=True):
            if wait_s is not None:
                click.echo(f"After a {task} {wait_s:.2f} s from the last sound to the verdict")
    if headroom.cpu_share >= 1:
        raise VoxboothError(
            "This board cannot keep up with this model. Use the bundled one, or a faster board."
        )
