"""The policy: every limit that can change a verdict. It is the larger part of a model's card.

A card of the present format states all of them. The defaults here are what held for the models
whose cards did not, so they never change. The trainer sets a new model's in its `policy.py`.
"""

import math
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from voxbooth.model.hearing import FAULTS, Fault, Head, Hearing, evidence
from voxbooth.model.templates import Template

SCORE_DIGITS = 4
"""Scores and thresholds are rounded to these before they are compared."""
# The gate doubts the very hoarsest voices too, so its doubt counts only so far.
_GATE_RANGE = (0.5, 0.999)


class Listening(msgspec.Struct, frozen=True, kw_only=True):
    """Where sounds begin and end. A tick is 16 ms, and a window or a hop comes every 64 ms."""

    wake_db: float = 5
    """Over the room's noise, for a window to be analysed at all."""
    edge_db: float = 8
    """A window whose first or last tick is this far down straddles an onset or an offset."""
    silent_db: float = 15
    """This far under a held sound, it has stopped."""
    close_dbfs: float = -45
    """Until the room has been heard, a fainter sound that the gate dislikes is taken for it."""
    one_sound_db: float = 4
    """Windows within this of the loudest are the voice, and not the noise around it."""
    voice_octaves: tuple[float, float] = (5.5, 9.1)
    """The pitch of a voice, in octaves above 1 Hz: 45 to 550 Hz."""

    faintly_vowel: float = 0.05
    """The gate's probability from which a window with no pitch may still be a voice."""
    least_vowel: float = 0.5
    """The gate's probability from which a window is a vowel."""
    certainty: float = 0.85
    """The same, as a mean over a whole sound. A machine can pass for a vowel, but barely."""
    certain_vowel: float = 0.99
    steady_share: float = 0.6
    """How much of a sound must be held. Speech and music hold a vowel for less."""

    fewest_windows: int = 3
    lone_windows: int = 4
    """Straight after a pause, so many that are like a voice may be a short try."""
    burst_windows: tuple[int, int] = (6, 80)
    """So may a loud stretch of this length between pauses, however broken it is."""
    syllable_windows: int = 5
    """A drawn-out syllable can fill this many, so no fewer are shown."""
    sustained_windows: int = 8
    """No syllable fills this many."""
    spoilt_windows: int = 10
    """So many of another vowel, or of one in loud noise, are plainly somebody's try."""
    patience_windows: int = 14
    """Enough for a voice break and the first whole window after it."""
    longest_disliked_windows: int = 125
    """A sound that the gate dislikes for longer is a machine."""
    bridge_ticks: int = 22
    """A shorter silence is a voice break."""
    look_back_ticks: int = 94
    longest_s: float = 60.0
    """No breath lasts longer."""

    onset_db: float = 10
    """Over the room, for talk to begin."""
    over_room_db: float = 6
    under_peak_db: tuple[float, float] = (10, 28)
    """A pause in talk lies `over_room_db` over the room, but within this range under its peak."""
    click_hops: int = 2
    fragment_hops: int = 8
    """Less talk is a cough or a knock."""
    kept_pause_hops: int = 4
    ending_hops: int = 14
    """A pause that ends the talk."""
    stumbling_hops: int = 31
    """The same after only a word or two, when the reader has more likely stumbled."""
    shortest_speech_s: float = 1.0
    longest_speech_hops: int = 156


class Following(msgspec.Struct, frozen=True, kw_only=True):
    """How a known sentence is found in other sound. A slice is 40 ms, and a match is a cosine."""

    encoder: str
    """The SHA-256 of the encoder's weights. A template fits no other."""
    templates: dict[str, Template]
    """By `template_key`."""
    least_taught_match: float
    """The `least_match` of a sentence that a site teaches."""

    near_db: float
    """Sound within this of the visitor's vowel is near the microphone, and is waited for."""
    unheard_db: float
    over_room_db: float
    under_peak_db: float
    """A slice is a pause if it lies `unheard_db` under the vowel, less than `over_room_db` over
    the room, or this far under the latest peak."""
    pause_db: float
    """What lies this far under the speech is cut short before the speech is scored."""

    step_costs: tuple[float, ...]
    """What an alignment loses by moving on by 0, 1, 2 or more slices for one of the template's."""
    leap_cost: float
    """What it loses by moving on further still."""
    drawl_s: float
    """A shorter stretch that it leaps over is a drawn-out sound of the reading."""
    least_lead: float
    """How far the first words' matches must add up above `least_match` to be taken as read."""
    least_share: float
    """Of the sentence. Whoever read less may only have talked."""
    ending_slices: tuple[int, ...]
    least_ending: float
    """A reading is over if its last `ending_slices` have this share of its better matches."""
    after_s: float
    """How long the last word is given to die away."""
    patience_s: float
    """How long a reader who has not come to the end may pause."""
    shortest_s: float
    """Less sound, with no word of the sentence in it, is no try."""
    longest_s: float


class Likeness(msgspec.Struct, frozen=True, kw_only=True):
    """How two takes' timbres are compared, to tell the visitor from somebody else."""

    squares: tuple[float, ...] = ()
    products: tuple[float, ...] = ()
    most_mismatch: float = 0.0
    """Nearly all of a visitor's own takes are within this."""
    late_mismatch: float = 0.0
    """The stricter limit after a pause in which two people could have changed places."""

    def mismatch(self, first: Iterable[float], second: Iterable[float]) -> float:
        terms = zip(self.squares, self.products, first, second, strict=False)
        return sum(square * (a * a + b * b) - product * a * b for square, product, a, b in terms)


class Limits(msgspec.Struct, frozen=True, kw_only=True):
    """Whether a take is answered, and whose it is. Probabilities are the judge's, unless named."""

    long_held_s: float = 0.8
    long_sound_s: float = 0.92
    """A sound is long if it lasts this long, and is held for `long_held_s`."""
    least_attempt: float = 0.25
    """Of a held vowel, for a long sound to be somebody's try."""
    least_short_attempt: float = 0.9
    """The same for any other sound, which must also have a pause on each side."""
    most_speech_share: float = 0.25
    """Of speech, as a share of a held vowel's, in a long sound that has talk around it."""

    highest_try_hz: float = 0.0
    least_jitter_percent: float = 0.0
    """A long note between pauses, with a lower pitch and more jitter, always gets an answer."""

    least_open_vowel: float = 0.6
    least_rare_vowel: float = 0.0
    flawless_hnr_db: float = 33.0
    """A sound with no voice in it is much like a breath, and one above this harmonics-to-noise
    ratio much like an instrument. Of both, the judge must be as sure as `least_rare_vowel`."""
    least_gate: float = 0.1
    """The gate's mean probability of a vowel. Only a sound that it flatly rejects is refused."""
    gate_say: float = 0.0
    even_gate: float = 0.9
    """The gate is a second opinion on whether a held sound is a voice or some other sound. Its
    odds against those of `even_gate`, to the power `gate_say`, multiply the judge's."""
    least_speech: float = 0.5
    least_whisper: float = 1.1
    """Of speech, for voiceless sound in unknown words to be the visitor's whisper, not a breath."""
    least_other: float = 1.1
    """From here on a part of some speech, or a try at a sentence, is a cough or the like."""
    most_spoilt: dict[str, float] = msgspec.field(default_factory=dict)
    """By task: of all faults together."""
    most_of_one_fault: dict[str, float] = msgspec.field(
        default_factory=lambda: dict.fromkeys(FAULTS, 0.5)
    )
    clipped_first: float = 0.3
    """From here on a spoilt take is called clipped, since other advice would worsen that."""
    gated_snr_db: float = 38
    plainly_noisy: float = 0.95
    """If the judge hears noise under the voice, pauses `gated_snr_db` quieter have been gated."""
    ample_held_s: float = 1.2
    """A vowel that is held this long is steady, however rough the rest of it is."""
    most_glide_semitones: float = 7.0
    least_bit_rates: dict[str, int] = msgspec.field(default_factory=dict)
    """For each channel, by codec. The empty name stands for any other that loses sound."""
    ample_bit_rate: float = 1.4
    coding_margin: float = 0.1
    """Under `ample_bit_rate` times the least, a referral by less than this may be the codec's."""
    least_suspicion: float = 0.15
    suspicion_margin: float = 0.0
    """Where the faults that roughen a voice have `least_suspicion` together, a referral by less
    than this times their probability may be theirs."""
    noise_margin: float = 0.0
    """How much a noise that is audible, and too faint to spoil a vowel, raises a healthy score."""

    severe_rating: float = 40.0
    """No voice whose severity reads this much is `typical`."""
    excusing_rating: float = 60.0
    """A voice this severe cannot be held steady, and its own noise is much like a codec's."""
    referring_findings: tuple[str, ...] = ("diplophonia",)
    sentence_share: float = 0.75
    """In a rating from both tasks."""

    most_fall_db: float = 14.0
    """From the visitor's other takes to their speech. Fainter talk does not count."""
    most_read_fall_db: float = 14.0
    """The same for a reading whose words were recognised, which is seldom a bystander's."""
    unheard_fall_db: float = 20.0
    """Talk that is fainter still is the hall's, and leaves no record."""
    likeness: Likeness = Likeness()
    vowels_apart: tuple[float, float] = (6.0, 1.9)
    """How far one person's vowels differ at most: in semitones, and in their colour."""
    late_vowels_apart: tuple[float, float] = (3.0, 1.05)
    """The same after a pause in which two people could have changed places."""
    changeover_s: float = 2.5
    """The shortest pause in which two people can change places."""
    longest_filler_s: float = 2.0
    """A held sound that is shorter, and is among the words of a reading, is an "uh"."""
    absence_s: float = 12.0
    """After a pause this long, no likeness of the voice shows that it is the same person."""

    def with_gate(self, hearing: Hearing, gate: float) -> Hearing:
        """Weigh in the gate's mean probability that a held sound is any vowel."""
        gate = min(max(gate, _GATE_RANGE[0]), _GATE_RANGE[1])
        odds = gate / (1 - gate) * (1 - self.even_gate) / self.even_gate
        sounds = dict(hearing.sounds)
        sounds["other"] /= odds**self.gate_say
        total = sum(sounds.values())
        return hearing._replace(sounds={name: chance / total for name, chance in sounds.items()})

    def spoils(self, task: str, faults: Mapping[Fault, float]) -> bool:
        plain = any(chance > self.most_of_one_fault[fault] for fault, chance in faults.items())
        return plain or sum(faults.values()) > self.most_spoilt.get(task, math.inf)


class Fusion(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """From what the model read in a visit to a score between 0 and 1."""

    weights: tuple[float, ...]
    """Of `hearing.evidence`."""
    offset: float
    local: tuple[float, ...] = ()
    """Of the heads' descriptions, one after the other. A site's own voices taught these."""

    def logit(self, window_score: float, *heads: Head) -> float:
        clues = evidence(window_score, *heads)
        clues += [value for head in heads for value in head.description] if self.local else []
        weighted = zip(self.weights + self.local, clues, strict=True)
        return self.offset + sum(weight * clue for weight, clue in weighted)

    def score(self, window_score: float, *heads: Head) -> float:
        return 0.5 + 0.5 * math.tanh(self.logit(window_score, *heads) / 2)


class Scoring(msgspec.Struct, frozen=True, kw_only=True):
    """The lines on the score of one kind of visit."""

    threshold: float
    highest_threshold: float
    """The most that a site's calibration may raise the threshold to."""
    plain_threshold: float = 0.0
    """Few healthy people score this much. Where that was not measured, every referral is plain."""
    patient_percentiles: tuple[float, ...]
    """Percentiles 0 to 100 of the patients' out-of-fold scores, for the sensitivity to expect."""
    calibration: str | None = None
    """The id of the site's calibration that replaced the threshold. A model file has none."""


class SentenceScoring(Scoring, frozen=True, kw_only=True):
    """How a vowel and a sentence are scored together."""

    languages: dict[str, Fusion]
    """A sentence counts only in one of these."""


class Policy(Scoring, frozen=True, kw_only=True):
    """The fields that it inherits are the lines for the vowel alone."""

    classes: tuple[str, str]
    """The verdicts for a score below the threshold, and for one at or above it."""
    bandwidth_hz: float
    min_snr_db: float
    quantile: float
    """The quantile of a vowel's window scores that stands for them all."""
    fusion: Fusion | None = None
    """Of the vowel alone. With None, the windows' score is the vowel's."""
    sentence: SentenceScoring | None = None
    """None in a model that has not learned from sentences."""
    limits: Limits
    listening: Listening = Listening()
    following: Following | None = None
    """None in a model that cannot follow words, and so takes any speech for the reading."""


def limits_by_rule() -> Limits:
    """Return the limits of a model with no encoder, whose gate stands in for the judge."""
    never = 1000.0
    return Limits(
        least_attempt=0.5,
        least_short_attempt=0.85,
        least_open_vowel=0.85,
        most_glide_semitones=never,
        severe_rating=never,
        excusing_rating=never,
        referring_findings=(),
    )


def even_mismatch(squares: Sequence[float], products: Sequence[float]) -> float:
    """Return the mismatch at which a stranger is as likely as the visitor.

    Each term but the first, which compares the sexes, is the log likelihood ratio of a Gaussian
    pair without its constant. This is the sum of those constants.
    """
    pairs = list(zip(squares, products, strict=True))[1:]
    return (
        -sum(math.log(1 - (2 * square / product) ** 2) for square, product in pairs if product) / 2
    )
