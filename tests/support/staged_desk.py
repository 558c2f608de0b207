"""The desk with a clock that a test turns by hand."""

from tests.support.made_up_log import MODEL
from tests.support.made_up_takes import POLICY
from voxbooth.core.records import Response, Visit, Window
from voxbooth.settings.questions_file import load_questions
from voxbooth.visit.desk import Desk, Rules
from voxbooth.visit.tasks import TASKS
from voxbooth.visit.tasks.base import Script


class StagedDesk:
    def __init__(self, tasks=("vowel", "sentence"), questions=None, notice=None, **rules):
        steps = [TASKS[name] for name in tasks]
        script = Script(
            {"en": "Blue.", "de": "Blau."}, questions or load_questions(None), notice or {}
        )
        self.rules = Rules(steps, POLICY, MODEL, **{"script": script, "language": "en"} | rules)
        self.desk, self.now_s, self.records = Desk(self.rules), 0.0, []

    def do(self, action, *arguments):
        self.desk.tick(self.now_s)
        done = getattr(self.desk, action)(*arguments)
        self.records += self.desk.records
        self.desk.records = []
        return done

    def wait(self, duration_s):
        until_s = self.now_s + duration_s
        while self.now_s < until_s:
            self.now_s = min(until_s, self.now_s + 1)
            self.do("turn")

    def say(self, take, after_s=1.0):
        """Make the take's sound, after a pause, as the monitor would report it."""
        self.wait(after_s)
        parts = 2 + int(take.record.duration_s // 5) * 2
        for _ in range(parts):
            self.now_s += take.record.duration_s / parts
            if take.task.opens_visit:
                self.do("add_window", Window(self.now_s, 0.5, 0.5))
            else:
                self.desk.tick(self.now_s)
                self.desk.hear_sound(held=take.task.accepts == "held sound")
        self.do("add", take)
        return take.record.id

    def answer(self, *choices):
        """Touch these in turn, and return the names of the questions that they were given for."""
        for choice in choices:
            self.wait(2)
            self.do("press" if choice in ("skip", "back") else "choose", choice)
        return [record.question for record in self.records if isinstance(record, Response)]

    def press(self, button):
        self.do("press", button)

    @property
    def turn(self):
        return self.do("turn")

    @property
    def screen(self):
        turn = self.turn
        if turn.prompt:
            return turn.prompt.wording.screen
        free = "consent" if turn.notice else "waiting"
        return next((at.verdict for at in self.visits if at.id == turn.shown), free)

    @property
    def visits(self):
        return [record for record in self.records if isinstance(record, Visit)]
