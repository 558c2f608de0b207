"""The screens of the steps that only measure, in Chromium."""

from playwright.sync_api import expect

from tests.outputs.web.test_pages import OVERFLOW, choose, open_screen
from tests.support.made_up_takes import glided, held, held_long
from tests.support.staged_booth import hear
from voxbooth.core.snapshot import Picture


def test_each_prompt_fits_and_stays_up_beside_its_live_picture(serve, open_page):
    served = serve(tasks="vowel,longest_vowel,glide")
    page = open_screen(open_page, served)
    served.say(held())
    for take in (held_long(), held_long(), held_long(), glided(reason="no_glide"), glided()):
        expect(page.locator("body")).to_have_attribute("data-screen", "exercise")
        for language in ("de", "es", "en"):
            choose(page, language)
            assert page.evaluate(OVERFLOW) <= 0
        title = page.inner_text("#title")
        is_glide = take.task.name == "glide"
        line = tuple(0.25 + 0.55 * (at / 40) ** 1.5 for at in range(40))
        picture = Picture(line=line) if is_glide else Picture(figure="14 s", progress=0.24)
        hear(served.booth, holding=True, held_s=14.0, picture=picture)
        expect(page.locator("#line" if is_glide else "#figure")).to_be_visible()
        expect(page.locator("#title")).to_have_text(title)
        hear(served.booth)
        served.say(take)
        expect(page.locator("body")).not_to_have_attribute("data-draws", "")
