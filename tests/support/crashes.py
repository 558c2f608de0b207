"""A small log, the commands that change it, and what must hold after any of them is cut short."""

import shutil
from datetime import datetime

from tests.support.made_up_log import MadeUpLog, phonation, sentence
from tests.support.staff import bytes_in, findings_in, staff, visits_in
from voxbooth.store.layout import file_name
from voxbooth.store.roster import read_roster

COMMANDS = {
    "export": ["export"],
    "recode": ["recode", "ONCE", "NEW"],
    "void": ["void", "ONCE"],
    "outcomes": ["outcomes", "{}/more.csv"],
    "erase": ["erase", "GONE", "--yes"],
    "roster": ["roster", "{}/more.csv", "--yes"],
    "collect": ["collect", "{}/annex"],
}


class Trial:
    """One command, on a log whose index is one visit behind."""

    def __init__(self, scratch, name):
        self.name, self.folder, self._whole = name, scratch / "trial", scratch / "whole"
        self.arguments = [each.format(scratch) for each in COMMANDS[name]]
        self._make_logs(scratch)
        self.reset()
        self._before = self._state()
        staff(self.folder, *self.arguments)
        self._after = self._state()
        assert (self._before != self._after) == (name != "export")

    def reset(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        shutil.copytree(self._whole, self.folder)
        visits_in(self.folder)
        with sorted(self.folder.glob("visits-*"))[-1].open("ab") as file:
            file.write(self._last_line)

    def check(self, *, has_failed=False):
        """Return whether the command took effect. Running it again must then finish its work."""
        state = self._state()
        if self.name == "collect":  # It adds record by record.
            assert all(visit in state[0] for visit in self._before[0])
            assert all(visit in self._after[0] for visit in state[0])
        elif has_failed and self.name != "erase":
            assert state == self._before
        else:
            assert state in (self._before, self._after)
        if state != self._after:
            staff(self.folder, *self.arguments)
            assert self._state() == self._after
        everything = bytes_in(self.folder)
        assert all(line in everything for line in self._others)
        if self.name == "erase":
            assert not any(each.encode() in everything for each in ("GONE", *self._gone))
        return state == self._after

    def _state(self):
        return visits_in(self.folder), findings_in(self.folder), read_roster(self.folder).groups

    def _make_logs(self, scratch):
        log, self._gone = MadeUpLog(self._whole), []
        for day, codes in ((1, ("GONE", "ONCE")), (2, ("GONE", "LAST"))):
            log.path = lambda kind, day=day: (
                log.folder / file_name(kind, day, datetime(2026, 1, day))
            )
            for code in codes:
                time = f"2026-01-0{day}"
                visit = log.visit(time, phonation(0.9, participant=code), sentence(0.9))[0]["visit"]
                log.window(time, visit)
                self._gone += [visit[:8]] * (code == "GONE")
        (scratch / "found.csv").write_text("code,finding\nGONE,yes\nONCE,yes\n")
        (scratch / "more.csv").write_text("code,finding\nONCE,withdrawn\nLAST,no\n")
        staff(log.folder, "outcomes", scratch / "found.csv", "--to=2026-01-01")
        staff(log.folder, "roster", scratch / "found.csv", "--yes")
        lines = b"".join(path.read_bytes() for path in log.folder.glob("*.jsonl")).splitlines()
        self._others = [
            line for line in lines if not any(id_.encode() in line for id_ in self._gone)
        ]
        *kept, self._last_line = log.path("visit").read_bytes().splitlines(keepends=True)
        log.path("visit").write_bytes(b"".join(kept))
        annex = MadeUpLog(scratch / "annex", "annex")
        for day in (2, 3):
            annex.take(f"2026-01-0{day} 09:00", participant=f"A{day}")
