"""What the forms on the staff's pages do. Each returns what to tell staff, or raises an error."""

from collections.abc import Callable
from pathlib import Path

from voxbooth.core.errors import VoxboothError
from voxbooth.reports import correcting
from voxbooth.reports.erasure import erase, plan_erasure
from voxbooth.reports.job import Form, Job
from voxbooth.reports.roster_file import load_roster, read_roster_file
from voxbooth.reports.search import search
from voxbooth.store.period import Period
from voxbooth.store.queries import Index

_FINDINGS = {"disorder": True, "healthy": False, "withdraw": None}


def _correct(index: Index, job: Job, form: Form) -> str:
    match = search(index, job.query, Period()).require_one()
    if form.action == "recode":
        return correcting.recode(index, match, form.code.strip() or None)
    if form.action in ("void", "restore"):
        return correcting.mark(index, match, form.action)
    if form.action is None:
        raise VoxboothError("The form asked for nothing.")
    return correcting.enter_finding(index, match, _FINDINGS[form.action])


def _acknowledge(index: Index, job: Job, form: Form) -> str:
    return correcting.acknowledge(index, search(index, job.query, Period()).require_one())


def _erase(index: Index, job: Job, form: Form) -> str:
    """Erase only the very visits that staff were shown."""
    erasure = plan_erasure(index, job.query, Period())
    if form.agreed != erasure.fingerprint:
        raise VoxboothError("Nothing was erased, because the list has changed. Check it again.")
    return erase(index, erasure)


def _load_roster(index: Index, job: Job, form: Form) -> str:
    listed = read_roster_file(Path(form.file_name or "The file"), form.file)
    return " ".join(load_roster(index, listed))


FORMS: dict[str, Callable[[Index, Job, Form], str]] = {
    "/correct": _correct,
    "/search": _correct,
    "/acknowledge": _acknowledge,
    "/erase": _erase,
    "/programme": _load_roster,
}
