"""Reading a sentence aloud, which shows disorders that a held vowel hides."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from voxbooth.core.clock import RATE_HZ, Floats
from voxbooth.core.records import Reason, Sentence
from voxbooth.core.snapshot import Wording
from voxbooth.features.frames import frame_table
from voxbooth.features.measures import measure_speech
from voxbooth.listening.pauses import bursts, without_pauses
from voxbooth.listening.speech import Utterance
from voxbooth.model.hearing import Hearing
from voxbooth.model.policy import Limits
from voxbooth.visit.tasks.base import (
    Asking,
    Audio,
    Context,
    Facts,
    Take,
    Task,
    Voice,
    believed_snr_db,
    pooled_field,
)


def _hear(talk: Utterance, context: Context) -> Take | None:
    policy = context.policy
    if (talk := _without_other_sound(talk, context)).signal.size == 0:
        return None
    # A model that follows no words learned from speech with its pauses.
    following = policy.following
    words = without_pauses(talk.signal, following.pause_db) if following else talk.signal
    table = frame_table(words)
    hearing = context.model.hear(words, table)
    if not _may_be_speech(talk, hearing, policy.limits):
        return None
    measures = measure_speech(table)
    record = Sentence(
        **context.placed(talk.start_s, talk.end_s),
        f0_hz=measures.f0_hz,
        cpps_db=measures.cpps_db,
        findings=measures.findings,
        left_out_s=round(talk.left_out_s, 3),
        level_dbfs=round(talk.level_db, 1),
        snr_db=believed_snr_db(talk.level_db, talk.noise_db, hearing, policy.limits),
    )
    facts = Facts(
        task=SENTENCE.name,
        source=context.source,
        hearing=hearing,
        snr_db=record.snr_db,
        interrupted=talk.interrupted,
        duration_s=talk.end_s - talk.start_s,
        least_duration_s=0.0 if talk.words else policy.listening.shortest_speech_s,
        words=talk.words,
    )
    # A whisper never sounds like the vowel before it, whoever it comes from.
    is_words = talk.words == "all" or hearing.sounds["speech"] >= policy.limits.least_whisper
    timbre = () if is_words and "voiceless" in measures.findings else hearing.sentence_timbre
    voice = Voice(hearing.sentence, timbre, suspicion=hearing.suspicion)
    audio = Audio(talk.signal, context.source.rate_hz)
    return Take(SENTENCE, record, voice, facts, audio, recognised=talk.words == "all")


def _without_other_sound(talk: Utterance, context: Context) -> Utterance:
    """Where no known words tell what belongs to the speech, take out coughs and the like."""
    following = context.policy.following
    parts = bursts(talk.signal, following.pause_db) if following and not talk.words else []
    kept = [at for at in parts if len(parts) == 1 or not _is_other_sound(at, context)]
    if len(kept) == len(parts):
        return talk
    left_out_s = (sum(map(len, parts)) - sum(map(len, kept))) / RATE_HZ
    return talk._replace(signal=np.concatenate([talk.signal[:0], *kept]), left_out_s=left_out_s)


def _is_other_sound(burst: Floats, context: Context) -> bool:
    assert context.policy.following
    burst = without_pauses(burst, context.policy.following.pause_db)
    hearing = context.model.hear(burst, frame_table(burst))
    return hearing.sounds["other"] >= context.policy.limits.least_other


def _may_be_speech(talk: Utterance, hearing: Hearing, limits: Limits) -> bool:
    """At the prompt, a voice too hoarse to pass for speech must still be answered."""
    if talk.words is None:
        return hearing.sounds["speech"] >= limits.least_speech
    return talk.words != "none" or hearing.sounds["other"] < limits.least_other


def _say(asking: Asking) -> Wording:
    title = "sentence_again" if asking.reason else "sentence_title"
    passage = asking.script.sentences.get(asking.language or "")
    text = asking.reason or ("text" if passage else "own_words")
    return Wording("sentence", title, f"sentence_{text}", passage=passage)


def _spoil(record: Sentence, reason: Reason) -> Sentence:
    # What may be a bystander's voice is not described in somebody else's visit.
    f0_hz = None if reason in ("other_voice", "other_words", "faint") else record.f0_hz
    cpps_db = record.cpps_db if reason == "too_short" else None
    return replace(record, reason=reason, f0_hz=f0_hz, cpps_db=cpps_db, findings=(), evidence=None)


def _summarise(records: Sequence[Sentence]) -> dict[str, Any]:
    return {
        "speech_s": round(sum(record.duration_s for record in records), 3),
        "speech_level_db_spl": pooled_field(records, "level_db_spl", 1),
        "speech_f0_hz": pooled_field(records, "f0_hz", 1),
        "speech_cpps_db": pooled_field(records, "cpps_db", 1),
        # One whispered aside in a long recording is no finding.
        "findings": tuple(
            name for name in records[0].findings if all(name in at.findings for at in records)
        ),
    }


SENTENCE = Task(
    name="sentence",
    record_type=Sentence,
    accepts="speech",
    hear=_hear,
    say=_say,
    spoil=_spoil,
    summarise=_summarise,
    tries=2,
    follows="vowel",
    default_with="a screen",
    suits=lambda policy: policy.sentence is not None,
)
