"""Options that the commands share."""

from pathlib import Path

import click

from voxbooth.core.errors import VoxboothError
from voxbooth_trainer.recipes.loading import BUNDLED

RECIPE_METAVAR = "NAME|FILE.toml"
RECIPE_NAMES = ", ".join(sorted(BUNDLED))

manifests_argument = click.argument(
    "manifests", metavar="MANIFEST...", nargs=-1, required=True, type=Path
)
model_output_option = click.option(
    "-o",
    "--output",
    metavar="MODEL.onnx",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The model file to write.",
)
sounds_option = click.option(
    "--sounds",
    "sound_lists",
    metavar="MANIFEST",
    multiple=True,
    type=Path,
    help="Sounds that are no vowel: they retrain the gate and are mixed in as noise. Repeatable.",
)
diagnosis_option = click.option(
    "--diagnosis",
    "diagnoses",
    metavar="NAME",
    multiple=True,
    help="Tell this diagnosis from others, not pathological from healthy. Repeatable.",
)
against_option = click.option(
    "--against",
    metavar="NAME",
    multiple=True,
    help="The other side for --diagnosis. Repeatable.  [default: every other diagnosis]",
)
seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    metavar="N",
    default=0,
    show_default=True,
    help="The same seed gives the same result.",
)


def require_replaceable(output: Path) -> None:
    if output.exists() and output.suffix.lower() != ".onnx":
        raise VoxboothError(f"{output} exists and is no model. Give -o a name that ends in .onnx.")
