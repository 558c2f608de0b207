"""The benchmark's figures as Markdown. `heard` maps a trial's name to (source, result) pairs."""

from collections import Counter, defaultdict

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.benchmarks.booth import conditions
from voxbooth.core.records import Phonation, Sentence
from voxbooth.model.hearing import RATINGS
from voxbooth_trainer.evaluation.confounds import AGE_BANDS, matched_auc
from voxbooth_trainer.evaluation.outcomes import Cases
from voxbooth_trainer.metrics import auc, pearson_r

LABELS = ("healthy", "pathological")
KINDS = ("Vowel", "Vowel and sentence")
FUNCTIONAL = ("funktionell", "psychogen")


def table(title, header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return f"\n## {title}\n\n" + "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def count(truths):
    truths = list(truths)
    return f"{sum(truths)} of {len(truths)} ({np.mean(truths):.1%})" if truths else "none"


def by_kind(pairs):
    """Split (entry, Screened) into the pairs for each kind of visit."""
    return [[(entry, at[kind]) for entry, at in pairs if at[kind]] for kind in (0, 1)]


def of(corpus, pairs):
    return [(entry, at) for entry, at in pairs if entry.manifest.parent.name == corpus]


def answered(pairs):
    return [(entry, at) for entry, at in pairs if at.score is not None]


def referred(pairs, wanted):
    return count(at.verdict == "refer" for entry, at in answered(pairs) if wanted(entry))


def ranking(pairs, value=lambda entry, result: result.score):
    known = [(value(*pair), pair[0].label) for pair in answered(pairs) if pair[0].label]
    values, labels = zip(*(pair for pair in known if pair[0] is not None), strict=True)
    return f"{auc(np.array(values), np.array([LABELS.index(label) for label in labels])):.3f}"


def matched_ranking(pairs, value=lambda entry, result: result.score):
    """Hold each patient against the healthy of their sex and age. Patients weigh the same."""
    known = [pair for pair in answered(pairs) if pair[0].label]
    entries, values = [entry for entry, _ in known], np.array([value(*at) for at in known], float)
    labels = np.array([LABELS.index(entry.label) for entry in entries])
    cases = Cases(np.arange(len(known)), values, np.zeros(len(known), bool))
    return f"{matched_auc(entries, labels, [cases]).auc_by_patient:.3f}"


def ratings(pairs, name):
    both = [(getattr(at, name), getattr(entry, name)) for entry, at in answered(pairs)]
    return np.array([pair for pair in both if None not in pair]).T


def rated(least):
    return lambda entry: (entry.severity or 0) >= least


def healthy(least_age=0):
    return lambda entry: entry.label == "healthy" and (entry.age or 0) >= least_age


def accuracy(heard):
    def age(entry, _):
        return entry.age

    def error_of_severe(pairs):
        read, truth = ratings(pairs, "severity")
        return f"{np.mean((read - truth)[truth >= 60]):+.1f}"

    figures = {
        "Answered": lambda pairs: count(at.score is not None for _, at in pairs),
        "SVD AUC": lambda pairs: ranking(of("svd", pairs)),
        "The same from age alone": lambda pairs: ranking(of("svd", pairs), age),
        "Matched by age and sex": lambda pairs: matched_ranking(of("svd", pairs)),
        "Matched, from age alone": lambda pairs: matched_ranking(of("svd", pairs), age),
        "PVQD AUC": lambda pairs: ranking(of("pvqd", pairs)),
        **{
            f"{name.title()}, r": lambda pairs, at=name: f"{pearson_r(*ratings(pairs, at)):.3f}"
            for name in RATINGS
        },
        "Mean error of severity, rated 60 or more": error_of_severe,
        "Rated 40 or more, referred": lambda pairs: referred(pairs, rated(40)),
        "Healthy, referred": lambda pairs: referred(pairs, healthy()),
        "Healthy and 50 or more, referred": lambda pairs: referred(pairs, healthy(50)),
        "Patients, referred": lambda pairs: referred(pairs, lambda at: at.label == LABELS[1]),
    }
    rows = [(name, *map(figure, by_kind(heard["files"]))) for name, figure in figures.items()]
    rows.append(("AUC at the site LA, left out of training", *map(ranking, by_kind(heard["LA"]))))
    minsk = by_kind(heard["minsk"])[0]
    rows.append(("Minsk, answered", figures["Answered"](minsk), ""))
    rows.append(("Minsk, healthy referred", referred(minsk, healthy()), ""))
    rows.append(
        ("The marked /a/ answered in whole takes", count(_found(*at) for at in heard["whole"]), "")
    )
    return table("Accuracy", ("What", *KINDS), rows)


def _found(entry, takes):
    start_s, end_s = (float(entry.columns[name]) for name in ("a_start_s", "a_end_s"))
    shared_s = [min(at.end_s, end_s) - max(at.start_s, start_s) for at in takes if not at.reason]
    return max(shared_s, default=0) >= (end_s - start_s) / 2


def quietest_frames(heard):
    rows = []
    for corpus in ("svd", "pvqd"):
        known = [
            (LABELS.index(entry.label), fold, bands)
            for (entry, fold), bands in heard["quietest frames"]
            if entry.label and entry.manifest.parent.name == corpus
        ]
        labels, folds, bands = map(np.array, zip(*known, strict=True))
        probe, split = (
            make_pipeline(StandardScaler(), LogisticRegression(C=0.1)),
            PredefinedSplit(folds),
        )
        scores = cross_val_predict(probe, bands, labels, cv=split, method="decision_function")
        rows.append((corpus.upper(), f"{auc(scores, labels):.3f}"))
    return table("The label from the quietest twentieth of each sentence", ("Corpus", "AUC"), rows)


def subgroups(heard):
    groups = defaultdict(lambda: ([], []))
    for kind, pairs in enumerate(by_kind(heard["files"])):
        for entry, result in answered(pairs):
            for name in _groups_of(entry):
                groups[name][kind].append(result.verdict == "refer")
    rows = [(name, *map(count, both)) for name, both in sorted(groups.items()) if len(both[0]) >= 9]
    return table("Referred, by group", ("Group", *KINDS), rows)


def _groups_of(entry):
    if entry.severity is not None and entry.label != "healthy":
        low = min(int(entry.severity // 20 * 20), 60)
        yield f"Rated {low} to {low + 20 if low < 60 else 100}, not healthy"
    if entry.label:
        who = "Healthy" if entry.label == "healthy" else "Patients"
        yield from (f"{who}, {entry.manifest.parent.name}", f"{who}, sex {entry.sex}")
    if entry.label == "healthy" and entry.age is not None:
        yield "Healthy, aged " + next(name for name, top in AGE_BANDS.items() if entry.age < top)
    if entry.diagnoses:
        functional = any(word in name.lower() for name in entry.diagnoses for word in FUNCTIONAL)
        yield "Patients, " + ("functional or psychogenic" if functional else "other diagnoses")
    yield from (f"Diagnosis {name}" for name in entry.diagnoses)


def rooms(heard):
    def mistakes(name):
        return 100 * np.array(
            [
                np.mean([at.verdict == wrong for entry, at in pairs if entry.label == label])
                for pairs in by_kind(heard[name])
                for wrong, label in zip(("refer", "typical"), LABELS, strict=True)
            ]
        )

    def row(name):
        vowels, both = ([at for _, at in pairs] for pairs in by_kind(heard[name]))
        shares = [np.mean([task in at.basis for at in both]) for task in ("vowel", "sentence")]
        changes = [f"{at:+.1f}" for at in mistakes(name) - mistakes(conditions.QUIET)]
        changes = [f"{at:.1f}%" for at in mistakes(name)] if name == conditions.QUIET else changes
        reasons = Counter(at.reason for at in vowels if at.reason).most_common(2)
        retries = ", ".join(f"{reason} {number}" for reason, number in reasons)
        return name, *(f"{share:.1%}" for share in shares), *changes, retries

    header = ["Condition", "Vowel answered", "Sentence too"]
    header += [f"{kind}: {at}" for kind in KINDS for at in ("healthy referred", "patients cleared")]
    titles = {
        "Booths that should be answered": conditions.USABLE,
        "Spoilt takes, with no help from a file's header": conditions.SPOILT,
        "Kinds of degradation that nothing was trained on": conditions.NEVER_TRAINED_ON,
        "AAC at 64 kbit/s": [named for named, _ in conditions.HEADERS.values()],
    }
    gains = [
        (name, *(ranking(of("svd", pairs)) for pairs in by_kind(heard[name])))
        for name in (conditions.QUIET, conditions.AT_RANDOM)
    ]
    return "\n".join(
        [
            *(
                table(title, [*header, "Retries"], map(row, names))
                for title, names in titles.items()
            ),
            table(f"SVD AUC, among those {len(heard['quiet'])} visits", ("Booth", *KINDS), gains),
        ]
    )


def odd_voices(heard):
    def row(name, pairs, worse=conditions.SOFTER):
        takes = [max(found, key=lambda at: at.duration_s) if found else None for _, found in pairs]
        reasons = Counter(at.reason for at in takes if at and at.reason).most_common(2)
        return (
            name,
            count(at is None for at in takes),
            count(bool(at) and at.reason in worse for at in takes),
            count(bool(at) and at.reason is None for at in takes),
            ", ".join(f"{reason} {number}" for reason, number in reasons),
        )

    long = heard["long vowels"]
    rows = [
        row("as recorded", long),
        row("rated 60 or more", [at for at in long if rated(60)(at[0])]),
    ]
    rows += [row(name, heard[name], worse) for name, (_, worse) in conditions.HARD_TO_HEAR.items()]
    typical = count(
        any(take.verdict == "typical" for take in takes)
        for entry, takes in heard[conditions.DIPLOPHONIC]
        if entry.label == "healthy"
    )
    header = ("Vowel", "No record", "Harmful advice", "Answered", "Retries")
    return (
        table("Vowels of 1.2 s or more", header, rows)
        + f"\n\nHealthy, diplophonic, typical: {typical}"
    )


def prompts(heard):
    def taken(name, wanted=lambda entry: True):
        return count(
            any(isinstance(at, Sentence) and not at.reason for at, _ in records)
            for entry, records in heard[name]
            if wanted(entry)
        )

    def wait(kind):
        records = [at for _, found in heard["own sentence"] for at in found]
        waits_s = [wait_s for at, wait_s in records if isinstance(at, kind) and not at.reason]
        return f"median {np.median(waits_s):.2f} s, 95% within {np.quantile(waits_s, 0.95):.2f} s"

    rows = [
        ("The visitor's own sentence is answered", taken("own sentence")),
        ("Of those rated 60 or more", taken("own sentence", rated(60))),
        *((f"{at}, taken for it", taken(at)) for at in ("the other sex's", "20 dB further off")),
        ("From the vowel's end to its record", wait(Phonation)),
        ("From the sentence's end to its record", wait(Sentence)),
    ]
    return table("At the prompt, in a quiet booth", ("What", "Measured"), rows)


def other_sounds(heard):
    rows = []
    for name in ("other sounds, as files", "other sounds, in a booth", "new synthetic sounds"):
        verdicts = Counter(
            kind for kind, found in heard[name] if any(not at.reason for at in found)
        )
        retries = Counter(kind for kind, found in heard[name] if any(at.reason for at in found))
        rows.append(
            (
                name,
                len(heard[name]),
                *(f"{at.total()} {dict(at) or ''}" for at in (verdicts, retries)),
            )
        )
    groups = defaultdict(list)
    for sound, result in heard["other vowels"]:
        groups[sound.path.stem.partition("-")[2]].append(result.verdict)
    others = [
        (name, *(count(at == v for at in all_) for v in ("retry", "refer")))
        for name, all_ in groups.items()
    ]
    talk = Counter(type(at).__name__ for _, records in heard["talk"] for at in records)
    minutes = sum(duration_s for duration_s, _ in heard["talk"]) / 60
    return "\n".join(
        [
            table("Sounds that are no held vowel", ("What", "Sounds", "Verdicts", "Retries"), rows),
            f"\nRecords from {minutes:.0f} minutes of talk: {talk.total()} {dict(talk) or ''}",
            table("Healthy speakers' other vowels", ("Take", "Retry", "Referred"), others),
        ]
    )


def measures(heard):
    pairs = defaultdict(list)
    for name, pair in heard["same voice"]:
        pairs[name].append(pair)
    gaps = {name: np.abs(np.diff(np.array(both, float))) for name, both in pairs.items()}
    same = [
        (name, len(at), np.isnan(at).sum(), f"{np.nanmax(at):.3f}") for name, at in gaps.items()
    ]
    vowels = [((at.f0_hz, at.cpps_db, at.hnr_db), praats) for _, (at, praats) in heard["praat"]]
    f0_hz, cpps_db, hnr_db = np.array(vowels, float).transpose(2, 1, 0)
    well = [entry.label == "healthy" for entry, _ in heard["praat"]]
    speech = [
        ((at.speech_f0_hz, at.speech_cpps_db), praats)
        for _, (at, praats) in heard["praat, speech"]
        if at.speech_s
    ]
    pitch_hz, speech_db = np.array(speech, float).transpose(2, 1, 0)
    rows = [
        ("f0 within 2%, healthy vowels", count(np.abs(f0_hz[0] / f0_hz[1] - 1)[well] <= 0.02)),
        ("CPPS, mean absolute difference", f"{np.abs(cpps_db[0] - cpps_db[1]).mean():.2f} dB"),
        ("HNR, Pearson r", f"{pearson_r(*hnr_db):.3f}"),
        ("Speaking pitch within 5%", count(np.abs(pitch_hz[0] / pitch_hz[1] - 1) <= 0.05)),
        ("Speech CPPS, mean absolute difference", f"{np.abs(np.diff(speech_db.T)).mean():.2f} dB"),
        ("Speech CPPS, Pearson r", f"{pearson_r(*speech_db):.3f}"),
    ]
    return "\n".join(
        [
            table("The same voice", ("Version", "Voices", "Unanswered", "Largest change"), same),
            table(f"Against Praat, {len(vowels)} voices", ("What", "Measured"), rows),
        ]
    )


OF_TRIAL = {
    "files": (accuracy, subgroups, quietest_frames),
    "rooms": (rooms,),
    "odd_voices": (odd_voices,),
    "prompts": (prompts,),
    "other_sounds": (other_sounds,),
    "measures": (measures,),
}
