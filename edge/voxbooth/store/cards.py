"""Finding the card of the model that made a logged result."""

import hashlib
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from voxbooth.core.errors import VoxboothError
from voxbooth.model.card import CARD_KEY, Card, parse_card

_BUNDLED = Path(__file__).parents[1] / "models"


def find_cards(wanted: Collection[str], paths: Iterable[Path]) -> dict[str, Card]:
    """Return, by SHA-256, the cards of the wanted models among these files and the bundled."""
    cards: dict[str, Card] = {}
    for path in (*paths, *_BUNDLED.glob("*.onnx")):
        # A page without the ranges, which says so, is better than none.
        with suppress(OSError, ValueError, VoxboothError), path.open("rb") as file:
            if (sha256 := hashlib.file_digest(file, "sha256").hexdigest()) in wanted:
                cards[sha256] = _card_in(path.read_bytes())
    return cards


def _card_in(model: bytes) -> Card:
    """Read the card out of a model file's bytes, without loading the model.

    Loading a model takes longer than the rest of a page, and its SHA-256 vouches for this one.

    In the file, the card's key is followed by a tag and its text's length, seven bits to a byte.
    """
    start = model.rindex(CARD_KEY.encode() + b"\x12") + len(CARD_KEY) + 1
    length = 0
    for place, byte in enumerate(model[start : start + 5], 1):
        length |= (byte & 0x7F) << 7 * (place - 1)
        if byte < 0x80:
            break
    return parse_card(model[start + place : start + place + length])


@cache
def bundled_card() -> Card:
    """Return the card of this release's model."""
    return _card_in((_BUNDLED / "default.onnx").read_bytes())


@cache
def nearest_bundled_card(model: str) -> Card:
    """Return the card of the bundled model with this SHA-256, or else that of this release's."""
    return find_cards({model}, ()).get(model) or bundled_card()
