"""Reading a sentence aloud, which shows disorders that a held vowel hides."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from voxbooth.core.records import Reason, Sentence
from voxbooth.core.snapshot import Wording
from voxbooth.features.frames import frame_table
from voxbooth.features.measures import measure_speech
from voxbooth.listening.speech import Utterance
from voxbooth.tasks.base import (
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
    policy, table = context.policy, frame_table(talk.signal)
    hearing = context.model.hear(talk.signal, table)
    if hearing.sounds["speech"] < policy.limits.least_speech:
        return None
    measures = measure_speech(table)
    record = Sentence(
        **context.placed(talk.start_s, talk.end_s),
        f0_hz=measures.f0_hz,
        cpps_db=measures.cpps_db,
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
        least_duration_s=policy.listening.shortest_speech_s,
    )
    voice = Voice(hearing.sentence, hearing.sentence_timbre)
    return Take(SENTENCE, record, voice, facts, Audio(talk.signal, context.source.rate_hz))


def _say(asking: Asking) -> Wording:
    title = "sentence_again" if asking.reason else "sentence_title"
    passage = asking.script.sentences.get(asking.language or "")
    text = asking.reason or ("text" if passage else "own_words")
    return Wording("sentence", title, f"sentence_{text}", passage=passage)


def _spoil(record: Sentence, reason: Reason) -> Sentence:
    # What may be a bystander's voice is not described in somebody else's visit.
    f0_hz = None if reason in ("other_voice", "faint") else record.f0_hz
    cpps_db = record.cpps_db if reason == "too_short" else None
    return replace(record, reason=reason, f0_hz=f0_hz, cpps_db=cpps_db)


def _summarise(records: Sequence[Sentence]) -> dict[str, Any]:
    return {
        "speech_s": round(sum(record.duration_s for record in records), 3),
        "speech_level_db_spl": pooled_field(records, "level_db_spl", 1),
        "speech_f0_hz": pooled_field(records, "f0_hz", 1),
        "speech_cpps_db": pooled_field(records, "cpps_db", 1),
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
    wait_s=10.0,
    follows="vowel",
    default_with="a screen",
    suits=lambda policy: policy.sentence is not None,
)
