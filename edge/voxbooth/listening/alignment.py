"""Laying a sentence's template over heard frames, by dynamic time warping (Sakoe and Chiba 1978).

Every frame of the template is given one heard frame, in order. The reading may begin and end
anywhere, and may leap over whatever interrupted it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxbooth.core.clock import Floats, Indices
from voxbooth.model.policy import Following
from voxbooth.model.templates import unit_rows

_MEAN_REACH = 25


class Alignment(NamedTuple):
    places: Indices
    """For each frame of the template, the heard frame that it was given."""
    gains: Floats
    """For each, the cosine between the two, less the cost of the step that led there."""
    best_beginnings: Floats
    """Element n is the most that the template's first n frames can gain, anywhere."""


def contrasted(frames: Floats) -> Floats:
    """Return unit rows without the mean of their neighbours, which is the speaker and the room."""
    sums = np.cumsum(np.pad(frames, ((1, 0), (0, 0))), axis=0)
    places = np.arange(len(frames))
    starts = np.maximum(places - _MEAN_REACH, 0)
    stops = np.minimum(places + _MEAN_REACH + 1, len(frames))
    return unit_rows(frames - (sums[stops] - sums[starts]) / (stops - starts).astype("f")[:, None])


def align(template: Floats, heard: Floats, limits: Following) -> Alignment:
    """Find the best path. Both arguments are `contrasted` frames, one in each row."""
    costs, leap = np.array(limits.step_costs[::-1], np.float32), np.float32(limits.leap_cost)
    margin = len(costs) - 1
    cosines = template @ heard.T
    totals = np.full((len(template) + 1, margin + len(heard)), -np.inf, np.float32)
    totals[0] = 0
    for before, now, cosine in zip(totals, totals[1:, margin:], cosines, strict=False):
        np.subtract(np.maximum.accumulate(before[: len(heard)]), leap, out=now)
        for start, cost in enumerate(costs):
            np.maximum(now, before[start : start + len(heard)] - cost, out=now)
        now += cosine
    path = [int(totals[-1].argmax())]
    for before in totals[-2:0:-1]:
        reached = before[: path[-1] + 1] - leap
        reached[-len(costs) :] += leap - costs
        path.append(int(reached.argmax()))
    columns = np.array(path[::-1])
    gains = np.diff(totals[np.arange(1, len(totals)), columns], prepend=np.float32(0))
    return Alignment(columns - margin, gains, totals.max(axis=1))


def averaged(first: Floats, readings: Sequence[Floats], limits: Following) -> Floats:
    """Return a template with the timing of `first`, and the mean of the readings in each frame."""
    warped = [frames[align(first, frames, limits).places] for frames in readings]
    return unit_rows(np.mean(warped, axis=0))
