"""Finding the card of the model that made a logged result."""

import hashlib
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from voxbooth.core.errors import VoxboothError
from voxbooth.model.card import Card
from voxbooth.settings.folders import beside
from voxbooth.settings.schema import Settings
from voxbooth.site.state_files import MODEL, PREVIOUS_MODEL


def booth_models(settings: Settings, config_path: Path | None, state_dir: Path) -> list[Path]:
    """Return where a booth's own models may be, now and before its last change."""
    named = [beside(config_path, settings.screening.model)] if settings.screening.model else []
    return [*named, state_dir / MODEL, state_dir / PREVIOUS_MODEL]


def find_cards(wanted: Collection[str], paths: Iterable[Path]) -> dict[str, Card]:
    """Return, by SHA-256, the cards of the wanted models among these files and the bundled."""
    # Here, because the rest of the history does without numpy and onnxruntime.
    from voxbooth.model.loading import BUNDLED_MODEL, load_model

    cards: dict[str, Card] = {}
    for path in (*paths, *BUNDLED_MODEL.parent.glob("*.onnx")):
        # A page without the ranges, which says so, is better than none.
        with suppress(OSError, VoxboothError), path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() in wanted:
                model = load_model(path)
                cards[model.sha256] = model.card
    return cards
