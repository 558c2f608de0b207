"""How much each figure differs between repeated takes of one voice, with the bundled model.

python -m tests.benchmarks.repeatability            # needs VOXBOOTH_DATA
python -m tests.benchmarks.repeatability --write    # and makes these the limits of `--follow`
"""

import csv
import os
import sys
from collections import defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np

from voxbooth.audio.files.opening import read_audio
from voxbooth.core.records import Phonation
from voxbooth.history import repeatability
from voxbooth.history.changes import distance, limit_name, usable_value
from voxbooth.history.quantities import OF_SPEECH, OF_VOWEL, RATINGS, SCORE, rated_from
from voxbooth.model.loading import load_model
from voxbooth.screening.recording import RecordedVisit

SHARE = 0.95
FEWEST_SPEAKERS = 10
MARGIN_S = 0.3
SHORTEST_S = 0.5  # SVD's vowels are cut tight.
MODULE = '''"""How far a figure moves between repeated takes of one voice, in 19 of 20 pairs.

`python -m tests.benchmarks.repeatability --write` writes this file. Run it with each new model.
"""

MODEL = "{model}"
"""The limits of scores and ratings hold for this model alone."""

LIMITS: dict[str, tuple[float, int]] = {{
{lines}}}
"""By `changes.limit_name`: the `changes.distance`, and how many speakers it rests on."""
'''


def rows_of(table):
    with table.open(encoding="utf-8") as lines:
        return [row | {"path": table.parent / row["file"]} for row in csv.DictReader(lines)]


def heard(model, sounds, language=None):
    visit = RecordedVisit(model, language=language, min_duration_s=SHORTEST_S)
    takes = [take for samples, rate_hz in sounds for take in visit.screen([samples], rate_hz)]
    return visit.result(""), takes


def halves(samples, rate_hz):
    """Cut at the quietest tenth of a second in the middle third."""
    step = rate_hz // 10
    power = np.square(samples[: len(samples) // step * step]).reshape(-1, step).mean(axis=1)
    third = len(power) // 3
    cut = round((third + power[third : 2 * third + 1].argmin() + 0.5) * step)
    return (samples[:cut], rate_hz), (samples[cut:], rate_hz)


def several_vowels(model, data):
    for row in rows_of(data / "pvqd" / "whole.csv"):
        samples, rate_hz = read_audio(row["path"])
        for take in heard(model, [(samples, rate_hz)])[1]:
            if isinstance(take, Phonation) and not take.reason:
                start, end = max(take.start_s - MARGIN_S, 0), take.end_s + MARGIN_S
                vowel = samples[round(start * rate_hz) : round(end * rate_hz)]
                yield row["speaker"], "vowel", heard(model, [(vowel, rate_hz)])[0]


def halves_of_a_visit(model, data):
    """Different sentences of one speaker: alone, and with each half of the vowel."""
    files = defaultdict(dict)
    for row in rows_of(data / "pvqd" / "visits.csv"):
        files[row["speaker"]][row["task"]] = row["path"]
    for speaker, paths in files.items():
        if len(paths) == 2:
            samples, rate_hz = read_audio(paths["vowel"])
            vowels = [(half, rate_hz) for half in np.array_split(samples, 2)]
            for vowel, speech in zip(vowels, halves(*read_audio(paths["sentence"])), strict=True):
                visit = RecordedVisit(model, language="en", min_duration_s=SHORTEST_S)
                for tasks, (sound, rate) in (("sentence", speech), ("both", vowel)):
                    list(visit.screen([sound], rate))
                    yield speaker, tasks, visit.result("")
                yield speaker, "vowel", heard(model, [vowel])[0]


def healthy_sessions(model, data):
    sessions = defaultdict(lambda: defaultdict(dict))
    for table in ("manifest.csv", "visits.csv"):
        for row in rows_of(data / "svd" / table):
            if row["label"] == "healthy" and row.get("pitch", "") in ("", "usual"):
                session = row["path"].name.partition("-")[0]
                sessions[row["speaker"]][session][row.get("task", "vowel")] = row["path"]
    for speaker, visits in sessions.items():
        for paths in visits.values() if len(visits) > 1 else ():
            sounds = {task: [read_audio(path)] for task, path in paths.items()}
            if len(sounds) == 2:
                sounds["both"] = sounds["vowel"] + sounds["sentence"]
            for tasks, chosen in sounds.items():
                yield speaker, tasks, heard(model, chosen, "de")[0]


SOURCES = {
    "several /a/ in one sitting (PVQD)": several_vowels,
    "other sentences, and halves of one /a/ (PVQD)": halves_of_a_visit,
    "healthy, on other days (SVD)": healthy_sessions,
}


def differences(results):
    """Return, by limit and speaker, the distances between all of that speaker's takes."""
    values = defaultdict(list)
    for speaker, tasks, result in results:
        if rated_from(result) != tasks:  # A take was refused, and the other would count twice.
            continue
        for quantity in (SCORE, *RATINGS, *OF_VOWEL, *OF_SPEECH):
            # A measure counts once: where its task was heard alone.
            task = (
                "vowel" if quantity in OF_VOWEL else "sentence" if quantity in OF_SPEECH else tasks
            )
            value = usable_value(result, quantity)
            if value is not None and task == tasks:
                values[quantity, limit_name(quantity, result), speaker].append(value)
    found = defaultdict(dict)
    for (quantity, name, speaker), each in values.items():
        if len(each) > 1:
            found[name][speaker] = [distance(quantity, *pair) for pair in combinations(each, 2)]
    return found


def percentile(speakers):
    """Each speaker weighs the same, however many takes they gave."""
    weights = [1 / len(pairs) for pairs in speakers for _ in pairs]
    distances = np.concatenate(speakers)
    return float(np.quantile(distances, SHARE, weights=weights, method="inverted_cdf"))


def main():
    data, model = Path(os.environ["VOXBOOTH_DATA"]), load_model()
    found = {source: differences(find(model, data)) for source, find in SOURCES.items()}
    limits = {}
    print("Each source: 95th percentile (speakers, pairs, pairs beyond the limit)")
    print("figure | limit | " + " | ".join(SOURCES))
    for name in sorted({name for source in found.values() for name in source}):
        by_source = [list(source.get(name, {}).values()) for source in found.values()]
        whole_takes = by_source[0] + by_source[2]
        # Halves of one take are more alike than two takes, so they may only raise a limit.
        enough = [each for each in (whole_takes, by_source[1]) if len(each) >= FEWEST_SPEAKERS]
        if not enough:
            continue
        size, speakers = max((round(percentile(each), 3), len(each)) for each in enough)
        limits[name] = size, speakers
        cells = [
            f"{percentile(each):.3f} ({len(each)}, {sum(map(len, each))}, "
            f"{(np.concatenate(each).round(6) > size).sum()})"
            if each
            else "none"
            for each in by_source
        ]
        print(f"{name} | {size} | " + " | ".join(cells))
    if "--write" in sys.argv:
        lines = "".join(f'    "{name}": {limit},\n' for name, limit in limits.items())
        Path(repeatability.__file__).write_text(MODULE.format(model=model.sha256, lines=lines))


if __name__ == "__main__":
    main()
