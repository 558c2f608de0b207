"""The staff's pages by their addresses, as a booth or a hub serves them."""

from collections.abc import Callable
from pathlib import Path

import msgspec

from voxbooth.reports import pages
from voxbooth.reports.booths import find_booths
from voxbooth.reports.counts import count_people
from voxbooth.reports.erasure import OUT_OF_REACH, plan_erasure
from voxbooth.reports.following import code_page
from voxbooth.reports.job import Job
from voxbooth.reports.manifest import kept_by_visit
from voxbooth.reports.programme import survey, whose_turn
from voxbooth.reports.referrals import find_referrals
from voxbooth.reports.rendering import render
from voxbooth.reports.search import MAX_MATCHES, Match, search
from voxbooth.store.period import Period
from voxbooth.store.queries import Index

Answer = tuple[int, str]
"""An HTTP status and a body."""


def _history(index: Index, job: Job) -> Answer:
    comma = job.decimal_comma
    return 200, pages.summary_page(index, _period(job), served=job.served, decimal_comma=comma)


def _search(index: Index, job: Job) -> Answer:
    matches = search(index, job.query, _period(job))
    if matches.only is None:
        void = {visit.id for entry, visit in matches.found if entry.is_void}
        page = _page("matches.html", job, matches=matches, limit=MAX_MATCHES, void=void)
        return 200 if matches.found else 404, page
    if matches.only.entry.is_void:
        return _correction_page(matches.only, job)
    return _visit_page(index, matches.only, job)


def _visit_page(index: Index, match: Match, job: Job) -> Answer:
    (printout,) = pages.printouts_of(index, [match.visit], _models(job), None)
    values: dict[str, object] = {"printouts": [printout], "entry": match.entry}
    if recordings := kept_by_visit(index).get(match.visit.id):
        from voxbooth.reports.playback import players  # Most pages do without numpy.

        values["players"] = players(recordings, list(printout.takes))
    return 200, _page("printable.html", job, **values)


def _follow(index: Index, job: Job) -> Answer:
    return 200, code_page(index, job.query, _period(job), _models(job), served=job.served)


def _referrals(index: Index, job: Job) -> Answer:
    referrals = find_referrals(index, _period(job))
    if job.path.endswith("/pages") and referrals.to_be_seen:
        visits = [each.visit for each in referrals.to_be_seen]
        return 200, pages.printable_pages(index, visits, served=job.served, models=_models(job))
    return 200, _page("referrals.html", job, referrals=referrals)


def _correct(index: Index, job: Job) -> Answer:
    return _correction_page(search(index, job.query, Period()).require_one(), job)


def _correction_page(match: Match, job: Job) -> Answer:
    return 200, _page("correct.html", job, entry=match.entry, visit=match.visit)


def _erase(index: Index, job: Job) -> Answer:
    erasure = plan_erasure(index, job.query, Period()) if job.query else None
    values = {"erasure": erasure, "query": job.query, "out_of_reach": OUT_OF_REACH}
    return 200, _page("erase.html", job, **values)


def _programme(index: Index, job: Job) -> Answer:
    return 200, _page("programme.html", job, programme=survey(index, _period(job), _models(job)))


def _counts(index: Index, job: Job) -> Answer:
    return 200, _page("counts.html", job, counts=count_people(index, _period(job)))


def _booths(index: Index, job: Job) -> Answer:
    return 200, _page("booths.html", job, booths=find_booths(index))


def _roster(index: Index, job: Job) -> Answer:
    return 200, msgspec.json.encode(whose_turn(index, _period(job))).decode()


def _page(template: str, job: Job, **values: object) -> str:
    return render(template, served=job.served, period=_period(job), told=job.told, **values)


def _period(job: Job) -> Period:
    return Period(job.first, job.last)


def _models(job: Job) -> list[Path]:
    return [Path(path) for path in job.models]


PAGES: dict[str, Callable[[Index, Job], Answer]] = {
    "/history": _history,
    "/search": _search,
    "/follow": _follow,
    "/referrals": _referrals,
    "/referrals/pages": _referrals,
    "/correct": _correct,
    "/erase": _erase,
    "/programme": _programme,
    "/summary": _counts,
    "/booths": _booths,
    "/roster.json": _roster,
}
