"""From a visit's decision to its one record."""

from collections.abc import Sequence
from typing import Any

from voxbooth.core.records import (
    REFER,
    TYPICAL,
    Ending,
    Exercise,
    Permission,
    Stamped,
    TakeRecord,
    Visit,
)
from voxbooth.visit.assessment import Assessment
from voxbooth.visit.decide import Decision, settle
from voxbooth.visit.tasks import TASKS

_OF_THE_FIRST_TAKE = (*Stamped.__struct_fields__, "model", "participant", "microphone")


def visit_record(decision: Decision, **known: Any) -> Visit:
    """Return a visit's record from its decision. `known` has the fields that no take can tell."""
    fields, records = decision.fields(Visit), decision.records
    fields |= {"start_s": 0.0, "end_s": 0.0}
    if records:
        first = records[0]
        visit_id = next((record.visit for record in records if record.visit), first.id)
        fields |= {name: getattr(first, name, None) for name in _OF_THE_FIRST_TAKE}
        fields |= {"id": visit_id, "start_s": first.start_s}
        fields |= {"end_s": max(record.end_s for record in records), "saved": records[-1].saved}
    return Visit(**fields | known, takes=tuple(record.id for record in records))


def conclude(
    records: Sequence[TakeRecord], language: str | None = None, ending: Ending | None = None
) -> Visit:
    """Make the visit of logged takes, oldest first, whose own record the log lacks.

    Voices are never stored, so this goes by what the visit had come to at its latest take.
    """
    scored = [record for record in records if getattr(record, "score", None) is not None]
    latest = scored[-1] if scored else records[0]
    fields = {name: getattr(latest, name) for name in Assessment._fields if hasattr(latest, name)}
    if scored:
        # The first take's record has a verdict and no basis. A later one's has it the other way.
        verdict = REFER if fields["score"] >= fields["threshold"] else TYPICAL
        fields = {"verdict": verdict, "basis": ("vowel",)} | fields
    fields.setdefault("threshold", 0.0)  # The vowel's own record is lost.
    decision = settle(Assessment(**fields), records, asked=TASKS)
    counted = [at for at in records if not (at.reason or isinstance(at, Exercise | Permission))]
    grounds, priority = next(
        ((at.grounds, getattr(at, "priority", None)) for at in reversed(counted)),
        ((), None),
    )
    if priority or decision.assessment.verdict == REFER:
        # The vowel's record does not say how pressing it is, so it is not left for a recheck.
        raised = decision.assessment._replace(verdict=REFER, grounds=grounds)
        decision = decision._replace(assessment=raised, priority=priority or "soon")
    shown = None if ending is None else False
    # Whatever the visitor agreed to, the sound went with the memory.
    return visit_record(
        decision, language=language, ending=ending, shown=shown, recording_kept=False
    )
