"""The benchmark's figures as Markdown. `heard` maps a trial's name to (source, result) pairs."""

from collections import Counter, defaultdict

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.benchmarks.booth import conditions, hall
from tests.benchmarks.booth.prompts import EVERYBODY, SYNTHETIC, TAUGHT
from voxbooth.model.hearing import RATINGS
from voxbooth_trainer.encoder import is_kept_back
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
                np.mean([verdict == wrong for entry, verdict in pairs if entry.label == label])
                for pairs in (
                    [(entry, both[kind] and both[kind].verdict) for entry, both in heard[name]]
                    for kind in (0, 1)
                )
                for wrong, label in zip(("refer", "typical"), LABELS, strict=True)
            ]
        )

    def row(name):
        vowels, both = ([at for _, at in pairs] for pairs in by_kind(heard[name]))
        counted = sum(not at.reason for at in vowels), sum("sentence" in at.basis for at in both)
        shares = np.array(counted) / len(heard[name])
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


def shifts(heard):
    scores = np.array([copies for _, copies in heard["shifts"]], float)
    scores = scores[~np.isnan(scores).any(axis=1)]
    ranges = np.ptp(scores, axis=1)
    rows = [
        ("The score moves by 0.1 or more", count(ranges >= 0.1)),
        ("Its range: median, largest", f"{np.median(ranges):.3f}, {ranges.max():.3f}"),
    ]
    return table("One vowel, shifted by 8, 16 and 24 ms", ("What", "Measured"), rows)


def priorities(heard):
    def shares(kind, wanted):
        results = [
            (at[kind], card.sentence if "sentence" in at[kind].basis else card)
            for entry, (at, card) in heard["priorities"]
            if wanted(entry) and at[kind] and at[kind].score is not None
        ]
        referred = np.array([at.verdict == "refer" for at, _ in results])
        plain = referred & [
            at.score >= scoring.plain_threshold or at.grounds != ("score",)
            for at, scoring in results
        ]
        return count(plain), count(referred & ~plain)

    def aged(low, high):
        return lambda entry: healthy(low)(entry) and (entry.age or high) < high

    groups = {
        "Patients": lambda entry: entry.label == LABELS[1],
        "Voices rated 40 or more": rated(40),
        "Healthy": healthy(),
        "Healthy, under 30": aged(0, 30),
        "Healthy, 30 to 44": aged(30, 45),
        "Healthy, 45 to 59": aged(45, 60),
        "Healthy, 60 or more": healthy(60),
    }
    header = [f"{kind}: {priority}" for kind in KINDS for priority in ("soon", "recheck")]
    rows = [(name, *shares(0, who), *shares(1, who)) for name, who in groups.items()]
    return table("Referrals, by priority", ("Group", *header), rows)


def readings(heard):
    everybody = [pair for pair in heard[EVERYBODY] if pair[1].vowel and not pair[1].vowel.reason]
    visits = [(entry, at.visit) for entry, at in everybody]

    def counted(wanted, pairs=everybody):
        return count(at.counts for entry, at in pairs if wanted(entry))

    def unheard(entry):
        return is_kept_back(entry.speaker)

    reasons = Counter(at.sentence and at.sentence.reason for _, at in everybody if not at.counts)
    waits_s = [wait_s for _, wait_s in heard["wait"]]
    rows = [
        ("The reading counts at the first try", counted(lambda entry: True)),
        ("Why it did not", dict(reasons)),
        ("Of speakers whom the encoder never heard", counted(unheard)),
        ("Of those rated 40 or more", counted(rated(40))),
        ("Those, told typical", count(at.verdict == "typical" for e, at in visits if rated(40)(e))),
        ("SVD AUC", ranking(of("svd", visits))),
        ("Matched by age and sex", matched_ranking(of("svd", visits))),
        ("PVQD AUC", ranking(of("pvqd", visits))),
        ("Severity, r", f"{pearson_r(*ratings(visits, 'severity')):.3f}"),
        ("Healthy, referred", referred(visits, healthy())),
        ("Healthy speakers of English, referred", referred(of("pvqd", visits), healthy())),
        ("Patients, referred", referred(visits, lambda at: at.label == LABELS[1])),
        ("Audio after the last word: median, 95%", np.quantile(waits_s, [0.5, 0.95]).round(2)),
        *((name, counted(lambda at: at.language == "de", heard[name])) for name in TAUGHT),
        (SYNTHETIC, counted(lambda entry: True, heard[SYNTHETIC])),
    ]
    return table("Clean readings at the prompt", ("What", "Measured"), rows)


def in_the_hall(heard):
    def row(name):
        pairs = [pair for _, pair in heard[name] if pair[0].counts or name == hall.WHISPERED]
        verdicts = [(clean.visit.verdict, at.visit.verdict) for clean, at in pairs]
        reasons = Counter(at.sentence and at.sentence.reason for _, at in pairs if not at.counts)
        changes = [abs(a.visit.score - b.visit.score) for a, b in pairs if a.counts and b.counts]
        return (
            name,
            count(at.counts for _, at in pairs),
            count(now not in (before, "retry") for before, now in verdicts),
            count(now == "typical" for _, now in verdicts),
            f"{np.mean(changes):.3f}" if changes else "",
            dict(reasons.most_common(3)) or "",
        )

    header = ("At the prompt", "Counts", "Another verdict", "Typical", "Mean change", "Why not")
    return table("Speakers whom no part of the model has heard", header, map(row, hall.ROWS))


def as_files(heard):
    def row(name):
        verdicts = [(live.verdict, at.verdict) for _, (live, at) in heard[f"{name}, as a file"]]
        opposite = count({*pair} == {"typical", "refer"} for pair in verdicts)
        return name, count(live == scored for live, scored in verdicts), opposite

    header = ("At the prompt", "The same verdict", "The opposite verdict")
    return table("The same audio, scored as a file", header, map(row, hall.ALSO_AS_FILES))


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
        ("HNR, median difference", f"{np.nanmedian(hnr_db[0] - hnr_db[1]):+.2f} dB"),
        ("HNR, mean absolute difference", f"{np.nanmean(np.abs(hnr_db[0] - hnr_db[1])):.2f} dB"),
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
    "files": (accuracy, subgroups, priorities, quietest_frames),
    "rooms": (rooms,),
    "odd_voices": (odd_voices,),
    "shifts": (shifts,),
    "prompts": (readings, in_the_hall, as_files),
    "other_sounds": (other_sounds,),
    "measures": (measures,),
}
