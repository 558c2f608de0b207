import pytest

from tests.support.made_up_corpus import entry
from voxbooth.core.errors import VoxboothError
from voxbooth_trainer.learning.tasks import disorder_task, pair_tasks, rest_tasks

ENTRIES = [
    entry("well", "healthy"),
    entry("polyp", "pathological", diagnoses=("Polyp",)),
    entry("oedema", "pathological", diagnoses=("Ödem",)),
    entry("cyst", None, diagnoses=("Cyst",)),
    entry("both at once", "pathological", diagnoses=("Polyp", "Ödem")),
    entry("one, then the other", "pathological", diagnoses=("Polyp",)),
    entry("one, then the other", "pathological", diagnoses=("Ödem",)),
]


def test_a_speaker_on_both_sides_is_left_out_and_counted():
    task = disorder_task(ENTRIES, ["polyp"], ["ÖDEM"])
    assert task.labels.tolist() == [-1, 1, 0, -1, -1, -1, -1]
    assert task.speakers_on_both_sides == 2
    assert task.verdicts == ("Ödem", "Polyp")
    assert task.basis_labels.tolist() == [0, 1, 1, 1, 1, 1, 1]


def test_a_set_of_diagnoses_against_all_others():
    task = disorder_task(ENTRIES, ["Polyp", "Ödem"])
    assert task.labels.tolist() == [-1, 1, 1, 0, 1, 1, 1]
    assert task.classes == ("other diagnoses", "Polyp or Ödem")


def test_every_pair_and_each_against_the_rest():
    names = ["Polyp", "Ödem", "Cyst"]
    assert [task.classes for task in pair_tasks(ENTRIES, names)] == [
        ("Ödem", "Polyp"),
        ("Cyst", "Polyp"),
        ("Cyst", "Ödem"),
    ]
    assert rest_tasks(ENTRIES, names)[0].classes == ("Ödem or Cyst", "Polyp")


@pytest.mark.parametrize(
    ("against", "message"), [("Nodule", r"'Nodule'.*Polyp \(3\)"), ("POLYP", "both sides")]
)
def test_a_wrong_diagnosis_is_refused(against, message):
    with pytest.raises(VoxboothError, match=message):
        disorder_task(ENTRIES, ["Polyp"], [against])
