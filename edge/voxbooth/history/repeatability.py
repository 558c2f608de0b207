"""How far a figure moves between repeated takes of one voice, in 19 of 20 pairs.

`python -m tests.benchmarks.repeatability --write` writes this file. Run it with each new model.
"""

MODEL = ""
"""The limits of scores and ratings hold for this model alone."""

LIMITS: dict[str, tuple[float, int]] = {}
"""By `changes.limit_name`: the `changes.distance`, and how many speakers it rests on."""
