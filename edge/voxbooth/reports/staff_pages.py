"""The pages on which staff correct visits, erase people and list referrals."""

from voxbooth.core.errors import VoxboothError
from voxbooth.core.records import Visit
from voxbooth.log.amendments import digest
from voxbooth.reports import correcting
from voxbooth.reports.job import Job
from voxbooth.reports.logs import Logs, Period
from voxbooth.reports.referrals import Referral
from voxbooth.reports.rendering import render
from voxbooth.reports.search import search_void_too

Answer = tuple[int, str]
"""An HTTP status and a page."""


def referrals_page(referrals: list[Referral], period: Period, *, served: bool) -> str:
    days = days_in_words(period)
    return render("referrals.html", served=served, referrals=referrals, period=period, days=days)


def days_in_words(period: Period) -> str:
    first, last = period
    return str(first) if first and first == last else f"{first or 'The start'} to {last or 'today'}"


def correction_page(logs: Logs, visit: Visit, told: str = "") -> str:
    return render("correct.html", served=True, visit=visit, void=logs.amendments.void, told=told)


def correct(logs: Logs, job: Job) -> Answer:
    visit = search_void_too(logs, job.query, Period()).require_one(job.query)
    if job.action is None:
        return 200, correction_page(logs, visit)
    try:
        if job.action == "recode":
            told = correcting.recode(logs, visit, job.code.strip() or None)
        else:
            told = correcting.mark(logs, visit, job.action)
    except VoxboothError as error:
        return 400, correction_page(logs, visit, f"Nothing was changed. {error}")
    logs = Logs([log.folder for log in logs.readers])
    visit = search_void_too(logs, visit.id, Period()).require_one(visit.id)
    return 200, correction_page(logs, visit, told)


def erase(logs: Logs, job: Job) -> Answer:
    """Erase only the very visits that staff were shown."""
    erasure = correcting.plan_erasure(logs, job.query, Period())
    fingerprint = digest(" ".join(visit.id for visit in erasure.visits))
    values = {"served": True, "out_of_reach": correcting.OUT_OF_REACH}
    if job.agreed == fingerprint:
        told = correcting.erase(logs, erasure.visits)
        return 200, render("erase.html", erasure=None, told=told, **values)
    told = job.agreed and "Nothing was erased, because the list has changed. Check it again."
    values |= {"query": job.query, "fingerprint": fingerprint, "void": logs.amendments.void}
    return 409 if told else 200, render("erase.html", erasure=erasure, told=told, **values)
