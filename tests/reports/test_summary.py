"""The summary for an employer, and a reader who tries to get more out of it."""

import math
import random
import re
from collections import Counter
from types import SimpleNamespace

import pytest

from tests.support.staff import lists_in
from voxbooth.reports import summary

TERM = ("--from=2026-03-01", "--to=2026-06-30")
TRIALS = 1500


def person(chance, group, *, referred, disorder=None):
    """Return a screened person, with just what the summary reads of one."""
    visit = SimpleNamespace(key=chance.getrandbits(63), disorder=disorder)
    return SimpleNamespace(group=group, during=[visit], occasions=[visit], is_referred=referred)


def school(chance, name, size, referred):
    return [person(chance, name, referred=number < referred) for number in range(size)]


def referred_in(people):
    """Return each row's count of referrals, as a reader would take it."""
    rows = summary.count(people)
    return {row[0]: 5 if "fewer" in row[3] else int(row[3].split()[0]) for row in rows}


def test_it_names_no_code_and_no_small_group(log, load, run, tmp_path):
    groups = {"North": (120, 30), "Choir": (40, 40), "Office": (9, 5), "Head teacher": (1, 1)}
    roster, chance = "code,group\n", random.Random(0)
    for group, (size, referred) in groups.items():
        for number in range(size):
            code, visit = f"Q{group[0]}{number}", f"{chance.getrandbits(128):032x}"
            roster += f"{code},{group}\n"
            log.take("2026-03-02", 0.9 if number < referred else 0.1, participant=code, visit=visit)
    load(roster)
    told = run("summary", *TERM, "-o", tmp_path / "counts.html").stdout
    rows = {row["Group"]: row for row in lists_in(told)["People"]}
    assert list(rows) == ["Everybody", "Choir", "North", "All others"]
    assert [row["Screened"] for row in rows.values()] == ["170", "40", "120", "10"]
    assert int(rows["North"]["Referred"]) == pytest.approx(30, abs=10)
    assert (rows["Choir"]["Referred"], rows["All others"]["Referred"]) == (
        "20 or more",
        "not given",
    )
    assert summary.PROMISE in told
    assert run("summary", *TERM).stdout == told
    page = (tmp_path / "counts.html").read_text()
    assert not re.search(r"Q[NCOH]\d|Head teacher|Office|hall|[0-9A-F]{8}|\d\d:\d\d", page)


@pytest.mark.parametrize("size", [5, 9, 19])
def test_a_small_group_is_never_named(size):
    chance = random.Random(size)
    for _ in range(50):
        people = school(chance, "Small", size, 2) + school(chance, "Large", 60, 20)
        assert [row[0] for row in summary.count(people)] == ["Everybody", "Large", "All others"]


@pytest.mark.parametrize(("size", "few", "many"), [(40, 35, 40), (12, 0, 12)])
def test_a_count_that_is_not_given_cannot_be_worked_out_from_the_others(size, few, many):
    """The whole summary is nearly always the same, whichever of two counts is the true one."""
    differing = 0
    for seed in range(200):
        summaries = []
        for referred in (few, many):
            chance = random.Random(seed)
            others = school(chance, "North", 100, 25) + school(chance, "South", 80, 20)
            summaries.append(summary.count(others + school(chance, "Choir", size, referred)))
        differing += summaries[0] != summaries[1]
    assert differing <= (2 if size >= summary.SMALLEST_GROUP else 0)


def test_one_persons_result_at_most_doubles_the_chance_of_any_summary():
    chance, seen = random.Random(0), {True: Counter(), False: Counter()}
    for has_disorder, counts in seen.items():
        for _ in range(2 * TRIALS):
            people = school(chance, "North", 60, 0)
            people += [person(chance, "North", referred=True, disorder=n < 14) for n in range(21)]
            people.append(person(chance, "North", referred=has_disorder, disorder=has_disorder))
            counts[tuple(summary.count(people)[0])] += 1
    pairs = [(count, seen[False][row]) for row, count in seen[True].items() if count > 150]
    assert len(pairs) >= 4
    for one, other in pairs:
        assert abs(math.log(one / other)) < math.log(2) + 3 * math.sqrt(1 / one + 1 / other)


def test_two_summaries_do_not_tell_the_result_of_somebody_who_moved():
    chance, moved, guessed = random.Random(0), Counter(), 0
    for trial in range(TRIALS):
        people = school(chance, "North", 80, chance.randint(15, 25))
        people += school(chance, "South", 80, chance.randint(15, 25))
        mover = person(chance, "North", referred=trial % 2 == 0)
        before = referred_in([*people, mover])
        mover.group = "South"
        after = referred_in([*people, mover])
        moved[mover.is_referred] += before != after
        shift = (after["South"] - before["South"]) - (after["North"] - before["North"])
        guessed += (shift > 0) == mover.is_referred
    assert abs(moved[True] - moved[False]) < 0.05 * TRIALS / 2
    assert guessed / TRIALS < 0.58


def test_two_summaries_do_not_tell_the_finding_of_somebody_who_was_examined_in_between():
    chance, changed = random.Random(0), Counter()
    for trial in range(TRIALS):
        people = school(chance, "North", 70, 0)
        people += [person(chance, "North", referred=True, disorder=True) for _ in range(20)]
        people += [person(chance, "North", referred=True) for _ in range(15)]
        before = summary.count(people)
        people[-1].during[0].disorder = trial % 2 == 0
        changed[trial % 2] += summary.count(people) != before
    assert min(changed.values()) > 0.5 * TRIALS / 2
    assert abs(changed[0] - changed[1]) < 0.07 * TRIALS / 2


def test_a_groups_count_is_as_near_as_the_summary_says():
    chance = random.Random(0)
    errors = [
        referred_in(school(chance, "", 200, n))["Everybody"] - n for n in [*range(40, 60)] * 30
    ]
    assert sum(abs(error) <= 7 for error in errors) / len(errors) >= 0.88
