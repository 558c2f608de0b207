"""`voxbooth calibrate`, and what a booth does with its file."""

import json

import pytest
import soundfile
from click.testing import CliRunner

from tests.support.made_up_log import MadeUpLog, phonation
from tests.support.running_monitor import RATE_HZ, RunningMonitor, other_model, private_env, visit
from voxbooth.cli.main import main
from voxbooth.model.loading import load_model
from voxbooth.site.calibration_file import read_calibration
from voxbooth.site.state_files import replace_file

IDS = [f"{0xABC00000 + n:08x}" + "0" * 24 for n in range(24)]


@pytest.fixture
def calibrate(tmp_path):
    def run(*arguments):
        return CliRunner(env=private_env(tmp_path)).invoke(
            main, ["calibrate", *map(str, arguments)]
        )

    return run


@pytest.fixture
def state(tmp_path):
    """A state folder whose log has 20 usable takes, and then four that are not."""
    take = {"microphone": "vmic", "model": load_model().sha256}
    takes = [
        take | {"id": id_, "score": (n + 1) / 100, "participant": f"P{n}"}
        for n, id_ in enumerate(IDS)
    ]
    takes[20] |= {"score": None, "reason": "noisy"}
    takes[21] |= {"participant": "P3"}
    takes[22] |= {"microphone": "Other"}
    takes[23] |= {"model": "f" * 64}
    log = MadeUpLog(tmp_path / "state/voxbooth/log")
    for n, fields in enumerate(takes):
        # An id may be a visit's, a take's, or from a log of format 1.
        if n % 3 == 0:
            fields["visit"] = fields.pop("id")
        (log.old_take if n % 3 == 1 else log.take)("2027-01-01", **fields)
    return log.folder.parent


def test_short_ids_calibrate_and_what_is_left_out_is_said(calibrate, state):
    result = calibrate(",".join(id_[:8].upper() for id_ in IDS[:22]), IDS[0], "--json")
    made = json.loads(result.stdout)
    assert made["threshold"] == pytest.approx(0.168, abs=2e-4)
    assert (made["people"], made["microphone"]) == (20, "vmic")
    assert made["file"] == str(state / "calibration.json")
    assert result.stderr.count("is left out") == 3
    assert calibrate("--remove").exit_code == 0
    assert not (state / "calibration.json").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (IDS[:19], "at least 20"),
        ([*IDS[:20], IDS[22]], "microphone 'Other'"),
        ([*IDS[:20], "--microphone", "Other"], "not 'Other'"),
        ([*IDS[:20], IDS[23]], "model ffffffffffff"),
        ([*IDS[:20], "12345678"], "no visit or take"),
        ([*IDS[:20], "1234567O"], "no visit or take"),
        ([*IDS[:20], "absent.txt"], "No such file"),
        ([*IDS[:20], "absent.wav"], "no such file"),
        ([*IDS[:20], "--specificity", "8"], "50% to 99%"),
    ],
)
def test_doubtful_takes_change_nothing(calibrate, state, arguments, message):
    result = calibrate(*arguments)
    assert result.exit_code != 0
    assert message in result.stderr
    assert not (state / "calibration.json").exists()


def test_a_list_from_a_spreadsheet_is_taken_but_a_table_is_not(calibrate, state, tmp_path):
    typed = json.loads(calibrate(*IDS[:20], "--json").stdout)
    path = tmp_path / "Healthy.CSV"
    path.write_text("".join(f'"{each}";\r\n' for each in IDS[:20]), encoding="utf-8-sig")
    listed = json.loads(calibrate(path, "--json").stdout)
    assert (listed["threshold"], listed["people"]) == (typed["threshold"], 20)

    path.write_text("".join(f"{each},refer\n" for each in IDS[:20]))
    assert "line 1: 'refer' is no id" in calibrate(path).stderr


def test_recordings_make_a_file_for_like_booths(calibrate, tmp_path):
    (tmp_path / "people").mkdir()
    for n in range(20):
        soundfile.write(tmp_path / f"people/{n}.wav", visit("clear", vowel_s=1.3, seed=n), RATE_HZ)
    site, installed = tmp_path / "site.json", tmp_path / "state/voxbooth/calibration.json"
    result = calibrate(tmp_path / "people", "--microphone", "USB: Audio (hw:2,0)", "-o", site)
    assert "80% expected" in result.stdout
    assert "from 64% to 92%" in result.stdout
    assert not installed.exists()
    assert "no calibration" in calibrate("-o", *(tmp_path / "people").iterdir()).stderr
    assert calibrate("--install", site).exit_code == 0
    assert json.loads(installed.read_text())["microphone"] == "USB: Audio"

    before = installed.read_bytes()
    good = json.loads(site.read_text())
    for change, message in [
        ({"model": "f" * 64}, "for the model ffff"),
        ({"sentence": good | {"threshold": 0.999}}, "outside what the model allows"),
        ({"threshold": 0.999}, "outside what the model allows"),
        ({"format": 3}, "newer"),
        ({"threshold": "high"}, "damaged"),
    ]:
        site.write_text(json.dumps(good | change))
        assert message in calibrate("--install", site).stderr
    assert installed.read_bytes() == before


@pytest.mark.parametrize("readers", [19, 20])
def test_visits_with_a_sentence_have_a_threshold_of_their_own(calibrate, tmp_path, readers):
    log = MadeUpLog(tmp_path / "state/voxbooth/log")
    for n, visit_id in enumerate(IDS[:22]):
        take = phonation(
            (n + 1) / 100, visit=visit_id, microphone="vmic", model=load_model().sha256
        )
        read = {"basis": ("vowel", "sentence"), "score": (n + 1) / 200} if n < readers else {}
        log.visit("2027-01-01", take, **read)
    result = calibrate(*IDS[:22])
    made = read_calibration(tmp_path / "state/voxbooth/calibration.json")
    assert (made.format, made.people, made.threshold) == (2, 22, pytest.approx(0.184, abs=2e-4))
    if readers == 20:
        assert made.sentence.threshold == pytest.approx(0.084, abs=2e-4)
        assert made.applied_to(load_model().card).sentence.threshold == made.sentence.threshold
    else:
        assert made.sentence is None
        assert "keep the model's own threshold" in result.stderr
        assert "there are 19" in result.stderr


def test_a_research_model_is_refused(calibrate, state, tmp_path):
    other_model(tmp_path / "paper.onnx", purpose="research")
    assert "research model" in calibrate(*IDS[:20], "--model", tmp_path / "paper.onnx").stderr


def test_a_booth_uses_its_calibration_and_reports_a_strangers(
    calibrate, state, microphone, tmp_path
):
    made = json.loads(calibrate(*IDS[:20], "--json").stdout)
    path, own_threshold = state / "calibration.json", load_model().card.threshold
    good = json.loads(path.read_text())
    env = microphone.env | {"XDG_STATE_HOME": str(state.parent)}
    soundfile.write(tmp_path / "take.wav", visit("hoarse"), RATE_HZ)
    with RunningMonitor("--device", "vmic", env=env) as monitor:
        monitor.expect(event="listening")
        microphone.play(tmp_path / "take.wav")
        take = monitor.expect(type="phonation")
        assert (take["threshold"], take["calibration"]) == (made["threshold"], made["id"])

        for stranger in ({"microphone": "Other"}, {"model": "f" * 64}):
            replace_file(path, json.dumps(good | stranger).encode())
            fault = monitor.expect(event="fault", fault="calibration")
            assert monitor.expect(event="model", calibration=None)["threshold"] == pytest.approx(
                own_threshold, abs=1e-3
            )
            (value,) = stranger.values()
            replace_file(path, json.dumps(good).encode())
            monitor.expect(event="recovery", fault="calibration")
            assert value[:12] in fault["message"]
