"""The questions and the notice in Chromium, on a booth's display and on an upright phone."""

import os

import pytest
from playwright.sync_api import expect

from tests.outputs.web.test_pages import LOWEST_CONTRAST, OVERFLOW, choose
from tests.support.made_up_takes import held, read
from tests.support.web_client import metric

SIZES = {"display": (800, 480), "phone": (360, 640)}

SMALLEST_TEXT = """() => Math.min(...[...document.body.querySelectorAll("*")]
    .filter((each) => each.checkVisibility() && each.firstChild?.nodeValue?.trim())
    .map((each) => parseFloat(getComputedStyle(each).fontSize) * each.currentCSSZoom))"""


def look(page, name):
    """Check that the screen fits, in every language. VOXBOOTH_PICTURES names a folder for them."""
    for language in ("de", "es", "en"):
        if page.get_attribute("html", "lang") != language:
            choose(page, language)
        for size, (width, height) in SIZES.items():
            page.set_viewport_size({"width": width, "height": height})
            page.evaluate("dispatchEvent(new Event('resize'))")
            assert page.evaluate(OVERFLOW) <= 0, (name, language, size)
            assert page.evaluate(SMALLEST_TEXT) >= 14, (name, language)
            buttons = page.locator("#choices button").all()
            assert buttons or not name.startswith(("question", "permission"))
            for button in buttons:
                assert button.bounding_box()["height"] >= 40, (name, language, size)
            if folder := os.environ.get("VOXBOOTH_PICTURES"):
                page.screenshot(path=f"{folder}/{size}-{language}-{name}.png")
    assert page.evaluate(LOWEST_CONTRAST) >= 4.5


def touch(page, name):
    before = page.text_content("#passage")
    page.get_by_role("button", name=name, exact=True).click()
    expect(page.locator("#passage")).not_to_have_text(before)


@pytest.fixture
def started(serve, open_page):
    """Pressing Start is what shows the booth that this page can be touched."""

    def start(score, **settings):
        served = serve(tasks=None, result_s=300, **settings)
        page = open_page(served.url)
        page.get_by_role("button", name="Start").click()
        expect(page.locator("#where")).to_have_text("Step 1 of 3")
        served.say(held(0.2))
        served.say(read(score))
        expect(page.locator("body")).to_have_attribute("data-screen", "question")
        return served, page

    return start


def test_every_question_fits_and_lasting_hoarseness_from_45_asks_for_an_appointment(started):
    _, page = started(0.1)
    answers = ("Yes, for three weeks or more", "No", "No", "No", "60 or more", "Skip", "Yes", "No")
    for number, answer in enumerate((*answers, "Men’s"), 1):  # noqa: RUF001
        expect(page.locator("#where")).to_have_text(
            f"Question {number} of {9 if number > 1 else 4}"
        )
        look(page, f"question-{number}")
        assert page.get_by_role("group", name=page.text_content("#passage")).is_visible()
        touch(page, answer)
    look(page, "review")
    touch(page, "Continue")
    expect(page.locator("h1")).to_have_text("Please book an appointment soon")
    look(page, "appointment")


def test_staff_hear_of_a_lump_at_the_answer_and_until_they_have_seen_it(started, open_page):
    served, page = started(0.1)
    operator = open_page(served.link("/operator"))
    for answer in ("No", "No", "No", "Yes"):
        touch(page, answer)
    expect(operator.locator("#urgent-now")).to_contain_text("just reported a lump in the neck")
    expect(page.locator("#warning")).to_contain_text("speak to our staff now")
    assert metric(served.port, "voxbooth_urgent_waiting") == 1
    look(page, "urgent-review")
    if folder := os.environ.get("VOXBOOTH_PICTURES"):
        operator.screenshot(path=f"{folder}/operator-now.png")
    touch(page, "Continue")
    expect(page.locator("h1")).to_have_text("Please speak to our staff now")
    look(page, "urgent")
    assert metric(served.port, 'voxbooth_referrals_total{priority="urgent"}') == 1
    expect(operator.locator("#urgent")).to_contain_text("a lump in the neck")
    assert metric(served.port, "voxbooth_urgent_waiting") == 1
    if folder := os.environ.get("VOXBOOTH_PICTURES"):
        operator.screenshot(path=f"{folder}/operator.png")
    operator.get_by_role("button", name="Acknowledge").click()
    expect(operator.locator("#urgent")).to_be_hidden()


def test_back_returns_and_a_borderline_voice_is_told_to_come_again(started):
    _, page = started(0.65)
    first = page.text_content("#passage")
    touch(page, "Yes, for three weeks or more")
    expect(page.locator("#title")).to_be_focused()
    touch(page, "Back")
    expect(page.locator("#passage")).to_have_text(first)
    for answer in ["No"] * 4 + ["Skip", "No", "No", "No", "Skip", "Continue"]:
        touch(page, answer)
    expect(page.locator("h1")).to_contain_text("again in a few weeks")
    look(page, "recheck")


def test_a_page_that_nobody_has_touched_asks_no_questions(serve, open_page):
    served = serve(tasks=None)
    page = open_page(served.url)
    expect(page.locator("body")).to_have_attribute("data-screen", "waiting")
    served.say(held(0.2))
    assert served.say(read(0.1)).verdict == "typical"


def test_the_longest_notice_fits_stays_text_and_is_recorded(serve, open_page):
    notice = ("<b>We keep</b> your result & your answers for a year. " * 20)[:900]
    served = serve(consent={"en": notice})
    page = open_page(served.url)
    expect(page.locator("#passage")).to_have_text(notice)
    look(page, "consent")
    page.get_by_role("button", name="I agree").click()
    expect(page.locator("body")).to_have_attribute("data-screen", "vowel")
    assert served.say(held()).consent
