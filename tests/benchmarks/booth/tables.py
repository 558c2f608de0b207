"""The benchmark's figures as Markdown."""

from collections import Counter, defaultdict

import numpy as np

from tests.benchmarks.booth.conditions import CONDITIONS, NOISE_CURVE
from voxbooth.site.threshold import MIN_PEOPLE, highest_threshold, site_threshold
from voxbooth_trainer.evaluation.confounds import AGE_BANDS, MATCHED_YEARS
from voxbooth_trainer.metrics import auc, pearson_r

LABELS = ("healthy", "pathological")
SEVERE = 60
DRAWS = 1000


def table(title, header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return f"\n## {title}\n\n" + "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def count(truths):
    truths = list(truths)
    return f"{sum(truths)} of {len(truths)} ({np.mean(truths):.1%})" if truths else "none"


def results(pairs, wanted):
    return [result for entry, result in pairs if wanted(entry)]


def labelled(pairs, label):
    return results(pairs, lambda entry: entry.label == label)


def severe(pairs):
    return results(pairs, lambda entry: (entry.severity or 0) >= SEVERE)


def answered(found):
    return [result.score is not None for result in found]


def given(verdict, found):
    return [result.verdict == verdict for result in found]


def scores(found):
    return np.array([result.score for result in found if result.score is not None])


def ranking(pairs):
    first, second = (scores(labelled(pairs, label)) for label in LABELS)
    return auc(np.r_[first, second], np.repeat([0, 1], [len(first), len(second)]))


def matched_ranking(pairs):
    first, second = (
        [(entry, at.score) for entry, at in pairs if entry.label == label and at.score is not None]
        for label in LABELS
    )
    wins = [
        (np.sign(high - low) + 1) / 2
        for healthy, low in first
        for patient, high in second
        if healthy.sex == patient.sex and abs(healthy.age - patient.age) <= MATCHED_YEARS
    ]
    return np.mean(wins)


def accuracy(heard, cards):
    rated = [(at.severity, entry.severity) for entry, at in heard["files"]]
    rated = np.array([pair for pair in rated if None not in pair])
    ceiling = [
        at.score is not None and at.score < highest_threshold(cards[at.model])
        for at in severe(heard["files"])
    ]
    rows = [
        ("SVD AUC", f"{ranking(heard['svd']):.3f}"),
        ("SVD AUC, matched by age and sex", f"{matched_ranking(heard['svd']):.3f}"),
        ("Trained on SVD, AUC on PVQD", f"{ranking(heard['other site']):.3f}"),
        *((f"SVD answered, {at}", count(answered(labelled(heard["svd"], at)))) for at in LABELS),
        ("Vowels of 1.3 s or more answered", count(answered(dict(heard["long vowels"]).values()))),
        ("Those rated 60 or more", count(answered(severe(heard["long vowels"])))),
        ("The marked /a/ answered in whole takes", count(_found(*at) for at in heard["whole"])),
        ("Rated 60 or more but `typical`", count(given("typical", severe(heard["files"])))),
        ("The same at the highest threshold that calibration allows", count(ceiling)),
        ("Severity against CAPE-V, Pearson r", f"{pearson_r(*rated.T):.3f} ({len(rated)} voices)"),
    ]
    return table("Accuracy", ("What", "Measured"), rows)


def _found(entry, takes):
    start_s, end_s = (float(entry.columns[name]) for name in ("a_start_s", "a_end_s"))
    shared_s = [min(at.end_s, end_s) - max(at.start_s, start_s) for at in takes if not at.reason]
    return max(shared_s, default=0) >= (end_s - start_s) / 2


def robustness(heard):
    def mistakes(name):
        wrong = zip(("refer", "typical"), LABELS, strict=True)
        return 100 * np.array([np.mean(given(v, labelled(heard[name], at))) for v, at in wrong])

    rows = []
    for name in (*CONDITIONS, *(f"{name}, no limit" for name in NOISE_CURVE)):
        found = [result for _, result in heard[name]]
        rates = zip(mistakes(name), mistakes(name) - mistakes("quiet"), strict=True)
        reasons = Counter(result.reason for result in found if result.reason).most_common(2)
        rows.append(
            (
                name,
                f"{np.mean(answered(found)):.1%}",
                *(f"{rate:.1f}% ({change:+.1f})" for rate, change in rates),
                ", ".join(f"{reason} {number}" for reason, number in reasons),
            )
        )
    header = ("Condition", "Answered", "Healthy referred", "Patients cleared", "Retries")
    return table("Rooms, noise and faults", header, rows)


def other_sounds(heard):
    rows = []
    for name in sorted(name for name in heard if name.startswith(("sent", "distr", "new"))):
        takes = [(kind, take) for kind, found in heard[name] for take in found]
        kinds = Counter(kind for kind, take in takes if take.score is not None)
        retries = len(takes) - kinds.total()
        rows.append((name, len(heard[name]), f"{kinds.total()} {dict(kinds) or ''}", retries))
    return table("Sounds that are no held vowel", ("What", "Sounds", "Verdicts", "Retries"), rows)


def other_vowels(heard):
    speakers = {sound.speaker for sound, _ in heard["other vowels"]}
    groups = defaultdict(list)
    groups["a_n"] = labelled([at for at in heard["quiet"] if at[0].speaker in speakers], "healthy")
    for sound, result in heard["other vowels"]:
        groups[sound.path.stem.partition("-")[2]].append(result)
    rows = [(name, count(answered(at)), count(given("refer", at))) for name, at in groups.items()]
    return table("Healthy speakers' other vowels", ("Take", "Answered", "Referred"), rows)


def same_voice(heard):
    pairs = defaultdict(list)
    for name, pair in heard["same voice"]:
        pairs[name].append(pair)
    rows = []
    for name, both in pairs.items():
        gaps = np.abs(np.diff(np.array(both, float)))
        rows.append((name, len(gaps), np.isnan(gaps).sum(), f"{np.nanmax(gaps):.3f}"))
    return table("The same voice", ("Version", "Voices", "Unanswered", "Largest change"), rows)


def against_praat(heard):
    both = [((at.f0_hz, at.cpps_db, at.hnr_db), praats) for _, (at, praats) in heard["praat"]]
    f0_hz, cpps_db, hnr_db = np.array(both, float).transpose(2, 1, 0)
    healthy = [entry.label == "healthy" for entry, _ in heard["praat"]]
    rows = [
        ("f0 within 2%, healthy voices", count(np.abs(f0_hz[0] / f0_hz[1] - 1)[healthy] <= 0.02)),
        ("CPPS, mean absolute difference", f"{np.abs(cpps_db[0] - cpps_db[1]).mean():.2f} dB"),
        ("HNR, Pearson r", f"{pearson_r(*hnr_db):.3f}"),
    ]
    return table(f"Against Praat, {len(both)} voices", ("What", "Measured"), rows)


def other_site(heard, cards):
    pairs = heard["other site"]
    card = cards[pairs[0][1].model]
    healthy, patients = (scores(labelled(pairs, label)) for label in LABELS)
    worst = scores(severe(pairs))

    def rates(others, threshold):
        return np.mean(others < threshold), np.mean(patients >= threshold), sum(worst < threshold)

    rng = np.random.default_rng(0)
    orders = [rng.permutation(healthy) for _ in range(DRAWS)]
    drawn = [
        rates(order[MIN_PEOPLE:], site_threshold(order[:MIN_PEOPLE].tolist(), card).threshold)
        for order in orders
    ]
    figures = {
        "The model's threshold": rates(healthy, card.threshold),
        f"Calibrated on {MIN_PEOPLE}: mean of {DRAWS} draws": np.mean(drawn, axis=0),
        "5th percentile": np.percentile(drawn, 5, axis=0),
        "95th percentile": np.percentile(drawn, 95, axis=0),
        "Largest": np.max(drawn, axis=0),
    }
    header = (
        "Threshold",
        f"Specificity ({len(healthy)} healthy)",
        f"Sensitivity ({len(patients)} patients)",
        f"Cleared of {len(worst)} rated 60 or more",
    )
    rows = [(name, f"{a:.1%}", f"{b:.1%}", f"{c:.1f}") for name, (a, b, c) in figures.items()]
    return table("Trained on SVD, at PVQD's clinics", header, rows)


def subgroups(heard):
    groups = defaultdict(list)
    for entry, result in heard["files"]:
        if result.score is not None:
            for name in _groups_of(entry):
                groups[name].append(result)
    rows = [
        (name, count(given("typical" if name.startswith("Healthy") else "refer", found)))
        for name, found in sorted(groups.items())
        if len(found) >= 5 or not name.startswith("Diagnosis")
    ]
    return table("Healthy called `typical`, and others referred", ("Group", "Share"), rows)


def _groups_of(entry):
    if entry.severity is not None and entry.label != "healthy":
        low = min(int(entry.severity // 20 * 20), SEVERE)
        yield f"Rated {low} to {low + 20 if low < SEVERE else 100}, not healthy"
    if entry.label:
        who = "Healthy" if entry.label == "healthy" else "Patients"
        yield from (f"{who}, {entry.manifest.parent.name}", f"{who}, sex {entry.sex}")
    if entry.label == "healthy" and entry.age is not None:
        yield "Healthy, aged " + next(name for name, top in AGE_BANDS.items() if entry.age < top)
    yield from (f"Diagnosis {name}" for name in entry.diagnoses)
