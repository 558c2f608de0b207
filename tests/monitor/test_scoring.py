import numpy as np

from tests.support.running_monitor import RATE_HZ, quiet, visit
from voxbooth.core.records import Visit
from voxbooth.model.loading import load_model
from voxbooth.monitor.booth import RunningBooth
from voxbooth.monitor.choice import Choice
from voxbooth.monitor.scoring import Scorer, in_use
from voxbooth.settings.folders import Folders
from voxbooth.settings.schema import Settings


def test_a_take_carries_the_code_that_was_set_when_it_began(tmp_path):
    model, folders = load_model(), Folders(tmp_path, tmp_path, tmp_path)
    booth = RunningBooth(Settings(), folders, in_use(model), logged=False, live=False)
    scorer = Scorer(booth, Choice(model, None, None, None, ()))
    samples = visit("clear", "clear", "clear", vowel_s=3)
    codes = {0: "first", 3: "second", 7: None}  # The vowels span 1 to 4, 5 to 8 and 9 to 12 s.
    for second in range(13):
        if second in codes:
            booth.reception.set_code(codes[second])
        scorer.feed(samples[second * RATE_HZ :][:RATE_HZ], RATE_HZ, 0)
    booth.records.close()
    takes = [record for record in booth.records if isinstance(record, Visit)]
    assert [take.participant for take in takes] == ["first", "second", None]


def test_a_loud_sound_that_is_not_recognised_clears_typical_but_the_room_does_not(tmp_path):
    model, folders = load_model(), Folders(tmp_path, tmp_path, tmp_path)
    booth = RunningBooth(Settings(), folders, in_use(model), logged=False, live=False)
    scorer = Scorer(booth, Choice(model, None, None, None, ()))
    roar = np.random.default_rng(0).uniform(-0.5, 0.5, 2 * RATE_HZ).astype(np.float32)
    shown = []
    for sound in (visit("clear"), quiet(3), roar):
        for start in range(0, len(sound), 1600):
            scorer.feed(sound[start : start + 1600], RATE_HZ, 0)
        shown.append(booth.snapshot.turn.shown is not None)
    assert shown == [True, True, False]
    assert booth.snapshot.by_verdict("phonations") == {"typical": 1}
