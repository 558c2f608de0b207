"""How far a figure moves between repeated takes of one voice, in 19 of 20 pairs.

`python -m tests.benchmarks.repeatability --write` writes this file. Run it with each new model.
"""

MODEL = "b4ae70c0b45cf929e2c3b31503690cfdb1d3f39029e775d5af810a49fcaf752f"
"""The limits of scores and ratings hold for this model alone."""

LIMITS: dict[str, tuple[float, int]] = {
    "breathiness/both": (9.4, 163),
    "breathiness/sentence": (11.7, 170),
    "breathiness/vowel": (19.8, 149),
    "cpps_db": (3.9, 167),
    "f0_hz": (0.255, 11),
    "f0_sd_hz": (1.4, 158),
    "hnr_db": (7.6, 149),
    "jitter_percent": (1.003, 148),
    "roughness/both": (10.5, 163),
    "roughness/sentence": (13.7, 170),
    "roughness/vowel": (21.1, 167),
    "score/both": (1.105, 163),
    "score/vowel": (1.07, 149),
    "severity/both": (11.9, 163),
    "severity/sentence": (15.3, 170),
    "severity/vowel": (29.7, 149),
    "shimmer_percent": (0.904, 148),
    "speech_cpps_db": (2.4, 170),
    "speech_f0_hz": (0.122, 167),
    "strain/both": (11.7, 163),
    "strain/sentence": (14.2, 170),
    "strain/vowel": (24.2, 149),
}
"""By `changes.limit_name`: the `changes.distance`, and how many speakers it rests on."""
