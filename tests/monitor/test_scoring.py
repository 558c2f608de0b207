from tests.support.running_monitor import RATE_HZ, visit
from voxbooth.core.records import Visit
from voxbooth.model.loading import load_model
from voxbooth.monitor.booth import RunningBooth
from voxbooth.monitor.choice import Choice
from voxbooth.monitor.scoring import Scorer
from voxbooth.settings.folders import Folders
from voxbooth.settings.schema import Settings


def test_a_take_carries_the_code_that_was_set_when_it_began(tmp_path):
    model, folders = load_model(), Folders(tmp_path, tmp_path, tmp_path)
    booth = RunningBooth(Settings(), folders, model.sha256, model.card, logged=False, live=False)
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
