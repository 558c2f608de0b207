"""`voxbooth-train distil`."""

from pathlib import Path

import click

from voxbooth.core.errors import VoxboothError, needs_extra
from voxbooth_trainer.augmentation.acoustics import load_ambience
from voxbooth_trainer.cli import options
from voxbooth_trainer.corpora.manifest import read_manifests, read_sounds
from voxbooth_trainer.dataset.takes import voices_of
from voxbooth_trainer.destination import prepare_folder, write_whole
from voxbooth_trainer.encoder import is_kept_back
from voxbooth_trainer.graphs import as_model
from voxbooth_trainer.workers import Workers


@click.command("distil")
@options.manifests_argument
@click.option(
    "-o",
    "--output",
    metavar="ENCODER.onnx",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The encoder to write, for `fit --encoder`.",
)
@click.option(
    "--teacher",
    metavar="NAME",
    default="openai/whisper-small",
    show_default=True,
    help="A Whisper model, which is downloaded from Hugging Face.",
)
@click.option(
    "--blocks",
    type=click.IntRange(1, 32),
    default=4,
    show_default=True,
    help="How many of the teacher's blocks to run. The last two are taught.",
)
@click.option(
    "--lessons",
    type=click.IntRange(2, 10_000),
    default=1000,
    show_default=True,
    help="Batches of about a minute of audio. Each needs 3 MB of memory.",
)
@click.option("--passes", type=click.IntRange(1, 1000), default=12, show_default=True)
@options.sounds_option
@options.seed_option
def command(
    manifests: tuple[Path, ...],
    output: Path,
    teacher: str,
    blocks: int,
    lessons: int,
    passes: int,
    sound_lists: tuple[Path, ...],
    seed: int,
) -> None:
    """Teach a new encoder from a corpus's vowels and sentences, without their labels."""
    with needs_extra("distil"):
        from voxbooth_trainer.encoder.distillation import distil, fastest_precision, prepare
        from voxbooth_trainer.encoder.graph import export_encoder
        from voxbooth_trainer.encoder.lessons import Voices
        from voxbooth_trainer.encoder.teacher import Teacher
    options.require_replaceable(output)
    entries, ambience = read_manifests(manifests), load_ambience(read_sounds(sound_lists))
    prepare_folder(output.parent)
    sides = [
        Voices(*voices_of([at for at in entries if is_kept_back(at.speaker) == side]), ambience)
        for side in (False, True)
    ]
    if not all(side.vowels and side.sentences for side in sides):
        raise VoxboothError(
            "An encoder needs both vowels and sentences, from some dozens of speakers at least. "
            "List them with the column `task`."
        )
    # One step at a time: the lessons share a random generator, and torch has its own threads.
    workers = Workers(show_progress=True)
    taught, checks = prepare(
        Teacher(teacher, blocks, fastest_precision()), sides[0], sides[1], lessons, seed, workers
    )
    distilled = distil(taught, checks, passes, seed, workers)
    write_whole(output, as_model(export_encoder(distilled.student)).SerializeToString())
    heard, unheard = distilled.explained
    click.echo(
        f"The encoder gives {heard:.0%} of the variance in the teacher's description of new takes "
        f"by the speakers that it heard, and {unheard:.0%} for the others.\n"
        f"Wrote {output}. Train a model with it: voxbooth-train fit --encoder {output} ..."
    )
