"""How far a figure moves between repeated takes of one voice, in 19 of 20 pairs.

`python -m tests.benchmarks.repeatability --write` writes this file. Run it with each new model.
"""

MODEL = "0251a19a4465370595de87c1e0f07b1f95ea644469e7ba0965db20a76bf0c38a"
"""The limits of scores and ratings hold for this model alone."""

LIMITS: dict[str, tuple[float, int]] = {
    "breathiness/both": (9.3, 157),
    "breathiness/sentence": (11.5, 170),
    "breathiness/vowel": (19.7, 169),
    "cpps_db": (4.0, 169),
    "f0_hz": (0.255, 11),
    "f0_sd_hz": (1.4, 162),
    "hnr_db": (8.1, 167),
    "jitter_percent": (1.02, 157),
    "roughness/both": (9.0, 157),
    "roughness/sentence": (11.4, 170),
    "roughness/vowel": (19.1, 169),
    "score/both": (1.314, 157),
    "score/vowel": (1.305, 169),
    "severity/both": (11.7, 157),
    "severity/sentence": (14.0, 170),
    "severity/vowel": (26.4, 169),
    "shimmer_percent": (0.927, 148),
    "speech_cpps_db": (2.3, 170),
    "speech_f0_hz": (0.115, 167),
    "strain/both": (11.2, 157),
    "strain/sentence": (12.2, 170),
    "strain/vowel": (23.4, 169),
}
"""By `changes.limit_name`: the `changes.distance`, and how many speakers it rests on."""
