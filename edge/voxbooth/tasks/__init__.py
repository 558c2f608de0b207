"""One module for each task. A visit asks for them in the order of this table."""

from voxbooth.core.records import TakeRecord
from voxbooth.tasks.base import Task
from voxbooth.tasks.questions import QUESTIONS
from voxbooth.tasks.sentence import SENTENCE
from voxbooth.tasks.vowel import VOWEL

TASKS = {task.name: task for task in (VOWEL, SENTENCE, QUESTIONS)}


def task_of(record: TakeRecord) -> Task:
    return next(task for task in TASKS.values() if isinstance(record, task.record_type))
