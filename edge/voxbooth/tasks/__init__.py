"""One module for each task. A visit asks for them in the order of this table."""

from voxbooth.core.records import TakeRecord
from voxbooth.tasks.base import Task
from voxbooth.tasks.glide import GLIDE
from voxbooth.tasks.longest_vowel import LONGEST_VOWEL
from voxbooth.tasks.permission import PERMISSION
from voxbooth.tasks.questions import QUESTIONS
from voxbooth.tasks.sentence import SENTENCE
from voxbooth.tasks.vowel import VOWEL

# Those that decide nothing come last, so that leaving during one loses nothing that decides.
TASKS = {task.name: task for task in (VOWEL, SENTENCE, QUESTIONS, LONGEST_VOWEL, GLIDE, PERMISSION)}


def task_of(record: TakeRecord) -> Task:
    return next(task for task in TASKS.values() if isinstance(record, task.record_type))
