"""The visits that a monitor did not live to log."""

from collections import defaultdict
from itertools import islice, takewhile
from operator import attrgetter

from voxbooth.core.records import Phonation, Sentence, Visit
from voxbooth.log.reader import LogReader
from voxbooth.screening.conclusion import conclude

# As many as a monitor holds while its disk fails.
_MOST_UNFINISHED = 10_000


def unfinished_visits(log: LogReader) -> list[Visit]:
    """Return the visits whose takes the last run logged, but whose result it did not live to log.

    Only the monitor that holds the folder may ask: to anybody else, a visit may be under way.
    """
    last = next(log.newest(Phonation), None)
    if last is None or last.format == 1:
        return []
    finished = {visit.id for visit in islice(log.newest(Visit), _MOST_UNFINISHED)}
    takes: dict[str, list[Phonation | Sentence]] = defaultdict(list)
    for take in takewhile(
        lambda take: take.run == last.run and take.visit not in finished, log.newest(Phonation)
    ):
        if take.visit:
            takes[take.visit].insert(0, take)
    for sentence in takewhile(lambda take: take.visit in takes, log.newest(Sentence)):
        takes[sentence.visit or ""].append(sentence)
    return [conclude(sorted(each, key=attrgetter("seq"))) for each in reversed(takes.values())]
