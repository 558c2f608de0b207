"""Whether any audio reaches the disk: the real monitor, answered in Chromium."""

import pytest
import soundfile
from playwright.sync_api import expect

from tests.outputs.web.test_questions_page import look
from tests.support.made_up_takes import held
from tests.support.running_monitor import RunningMonitor, logged, private_env, quiet, until, visit
from tests.support.staged_booth import free_port
from voxbooth.store.kept import kept_recordings
from voxbooth.store.layout import INDEX_FILE

SMALLER_THAN_A_TAKE = 40_000
ANSWERS = {"yes": "Yes, keep it", "no": "No, do not keep it", "skip": "Skip"}


@pytest.mark.parametrize("answer", ["yes", "no", "skip", "silence", "not asked"])
def test_audio_is_kept_only_after_a_yes(tmp_path, open_page, answer):
    settings, port = tmp_path / "booth.toml", free_port()
    keeping = "[recordings]\nkeep = true\n" * (answer != "not asked")
    settings.write_text(keeping)
    options = ("--config", settings, "--log-dir", tmp_path / "log", "--listen", port)
    options += ("--input", "-", "--tasks", "vowel")
    with RunningMonitor(*options, env=private_env(tmp_path) | {"TMPDIR": str(tmp_path)}) as monitor:
        monitor.say(quiet(1))
        monitor.expect(event="start")
        page = open_page(f"http://127.0.0.1:{port}")
        promise = "Audio is kept only if you agree" if keeping else "No audio is kept"
        page.get_by_role("button", name="Start").click()
        expect(page.locator("footer")).to_contain_text(promise)
        expect(page.locator("#where")).to_contain_text("Step 1")
        monitor.say(visit("clear"))
        if answer in ANSWERS:
            page.get_by_role("button", name="No, do not keep it").wait_for()
            page.get_by_role("button", name=ANSWERS[answer]).click()
        elif answer == "silence":
            monitor.say(quiet(30))
        result = monitor.expect(type="visit")
        monitor.stop()
    ended = "finished", answer != "silence"
    assert (result["verdict"], result["ending"], result["shown"]) == ("typical", *ended)
    assert result["recording_kept"] == (answer == "yes")
    large = [path for path in tmp_path.rglob("*") if path.stat().st_size > SMALLER_THAN_A_TAKE]
    large.remove(tmp_path / "log" / INDEX_FILE)  # It holds the log's lines, and nothing else.
    kept = kept_recordings(tmp_path / "log")
    assert large == [recording.path for recording in kept]
    assert [recording.take for recording in kept] == result["takes"][:1] * (answer == "yes")
    assert all(soundfile.info(path).duration == pytest.approx(2, abs=0.3) for path in large)


def test_the_question_fits_and_a_newcomers_yes_keeps_nothing_of_the_last_person(serve, open_page):
    served = serve(tasks="vowel", keep=True, result_s=300)
    page = open_page(served.url)
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#where")).to_have_text("Step 1 of 2")
    served.say(held(0.2))
    expect(page.locator("h1")).to_have_text("May we keep your recording?")
    look(page, "permission")
    page.click("#start")
    expect(page.locator("#where")).to_have_text("Step 1 of 2")
    served.say(held(0.8))
    page.get_by_role("button", name="Yes, keep it").click()
    expect(page.locator("body")).to_have_attribute("data-screen", "refer")
    visits = until(lambda: len(found := logged(served.booth.log_dir, "visit")) == 2 and found)
    assert [at["recording_kept"] for at in visits] == [False, True]
