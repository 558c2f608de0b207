"""A result's figures beside those of healthy speakers. templates/sheet.html draws them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from voxbooth.core.quantities import Quantity, rated_from, value_of
from voxbooth.core.records import Outcome, Sex
from voxbooth.model.card import Card, Range

VOWEL_CUT_OFF_DB = 14.45
"""Murton, Hillman and Mehta (2020), for Praat's CPPS of a held /a/. Theirs for speech is not used,
because ours leaves out the pauses."""
_WHO = {"all": "adults", "f": "women", "m": "men"}


class Band(NamedTuple):
    healthy: Range
    who: str


class Gauge(NamedTuple):
    quantity: Quantity
    value: float
    error: float | None
    bands: list[Band]
    """One range of healthy speakers, or men's and women's, or none."""
    cut_off: float | None

    @property
    def _ends(self) -> list[float]:
        return [end for healthy, _ in self.bands for end in (healthy.low, healthy.high)]

    @property
    def scale(self) -> tuple[float, float]:
        """The gauge's ends: the quantity's usual ones, widened to take in whatever is drawn."""
        low, high = self.quantity.scale
        shown = (self.value, *self._ends)
        return min(low, math.floor(min(shown))), max(high, math.ceil(max(shown)))

    @property
    def side(self) -> str | None:
        """Where the value lies outside every healthy range, as both are printed."""
        if not self.bands:
            return None
        value, low, high = (
            float(format(each, self.quantity.layout))
            for each in (self.value, min(self._ends), max(self._ends))
        )
        side = "below" if value < low else "above" if value > high else None
        return None if side == self.quantity.harmless else side

    def at(self, value: float) -> str:
        """Return a value's place along the gauge, as a percentage."""
        low, high = self.scale
        return f"{100 * min(max((value - low) / (high - low), 0), 1):.1f}%"


def gauges(
    outcome: Outcome,
    quantities: Sequence[Quantity],
    card: Card | None,
    sex: Sex | None,
    *,
    comparable: bool = True,
) -> list[Gauge]:
    """Return a gauge for each of the quantities that the outcome has a value for.

    `card` is that of the model that made the outcome.
    """
    card = card if comparable else None
    errors = card.rating_errors.get(rated_from(outcome), {}) if card else {}
    found = []
    for quantity in quantities:
        if (value := value_of(outcome, quantity.key)) is not None:
            ranges = card.healthy.get(quantity.key, {}) if card else {}
            unknown = ["m", "f"] if quantity.by_sex else ["all"]
            groups = [sex] if sex and (sex in ranges or quantity.by_sex) else unknown
            bands = [Band(ranges[group], _WHO[group]) for group in groups if group in ranges]
            cut_off = VOWEL_CUT_OFF_DB if comparable and quantity.key == "cpps_db" else None
            error = errors.get(quantity.key)
            found.append(Gauge(quantity, value, error, bands, cut_off))
    return found
