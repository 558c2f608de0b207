"""The pages in Chromium, over a staged booth. test_live_booth.py has them over the real monitor."""

import csv
import os
import subprocess
import sys
from pathlib import Path
from typing import get_args

from playwright.sync_api import expect

from tests.support.made_up_log import MadeUpLog, phonation
from voxbooth.core.records import Reason, short_id

KIOSK = Path(__file__).parents[3] / "deploy" / "kiosk" / "voxbooth-kiosk"
OVERFLOW = """() => {
    const page = document.documentElement;
    return Math.max(page.scrollHeight - innerHeight, page.scrollWidth - innerWidth);
}"""
# WCAG's contrast ratio of each visible text against the nearest painted ground.
LOWEST_CONTRAST = """() => {
    const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((part) => part / 255)
        .map((part) => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4)
        .reduce((sum, part, index) => sum + part * [0.2126, 0.7152, 0.0722][index], 0.05);
    const ground = (element) => {
        const colour = getComputedStyle(element).backgroundColor;
        return colour.startsWith("rgba") ? ground(element.parentElement) : colour;
    };
    return Math.min(...[...document.body.querySelectorAll("*")]
        .filter((each) => each.checkVisibility() && each.firstChild?.nodeValue?.trim())
        .map((each) => light(getComputedStyle(each).color) / light(ground(each)))
        .map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


def open_screen(open_page, served):
    page = open_page(served.url)
    expect(page.locator("body")).to_have_attribute("data-screen", "waiting")
    return page


def show(page, served, take):
    served.send(take)
    page.wait_for_selector(f"#id:text('{short_id(take['id'])}')")


def test_every_result_fits_the_small_display_and_is_legible_in_every_language(serve, open_page):
    served = serve(result_s=300)
    page = open_screen(open_page, served)
    served.booth.fault("log", "Full.")
    takes = [phonation(0.9), phonation(0.9, saved=False)]
    for index, reason in enumerate(sorted(set(get_args(Reason)) - {"too_long", "unreadable"})):
        takes.append(phonation(reason=reason, participant=str(index)))
    takes += [phonation(0.1), *(phonation(reason="noisy") for _ in range(3))]
    titles = set()
    for take in takes:
        show(page, served, take)
        assert page.evaluate(LOWEST_CONTRAST) >= 4.5
        for language in ("de", "es", "en"):
            page.dispatch_event(f"button[lang={language}]", "click")
            titles.add(page.inner_text("h1"))
            assert page.evaluate(OVERFLOW) <= 0, (language, take)
    assert len(titles) == 3 * 4


def test_site_wording_stays_text_and_done_clears_the_result_and_the_language(serve, open_page):
    sentence = "</script><b>Schalter 4</b> & {{ mehr }}"
    served = serve(result_s=300, language="es", wording={"de": {"refer_next": sentence}})
    page = open_screen(open_page, served)
    page.get_by_role("button", name="Deutsch").click()
    show(page, served, phonation(0.9))
    assert page.inner_text("#next") == sentence
    page.get_by_role("button", name="Fertig").click()
    expect(page.locator("h1")).to_have_text("Tome aire y diga «aaa»")
    assert page.text_content("#id") == ""


def test_a_reload_shows_no_old_result_and_new_wording_arrives_by_itself(serve, open_page):
    served = serve(result_s=300)
    page = open_screen(open_page, served)
    show(page, served, phonation(0.9))
    page.reload()
    expect(page.locator("body")).to_have_attribute("data-screen", "waiting")
    served.close()
    serve(port=served.port, wording={"en": {"waiting_title": "Welcome"}})
    expect(page.locator("h1")).to_have_text("Welcome")


def test_staff_sign_in_and_the_kiosk_does_so_by_itself(serve, open_page, tmp_path):
    token = "made-up+token/with%20odd=signs"
    (tmp_path / "token").write_text(token + "\n")
    served = serve(token_file="token")
    page = open_page(f"{served.url}/operator")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not this booth's token")
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(page.locator("#microphone .state")).to_contain_text("Listening")
    assert page.evaluate(LOWEST_CONTRAST) >= 4.5
    page.context.clear_cookies()

    # `echo` stands where the compositor would, and so prints the browser's command line.
    (tmp_path / "cage").symlink_to("/bin/echo")
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "RUNTIME_DIRECTORY": tmp_path}
    env |= {"CREDENTIALS_DIRECTORY": tmp_path, "VOXBOOTH_URL": served.url}
    command_line = subprocess.check_output([KIOSK], env=env, text=True)
    assert "made-up" not in command_line
    kiosk = open_page(command_line.split()[-1])
    expect(kiosk.locator("body")).to_have_attribute("data-screen", "waiting")
    assert kiosk.url == f"{served.url}/"


def test_the_report_searches_and_downloads_with_no_server(open_page, tmp_path):
    log = MadeUpLog(tmp_path / "log", 'Zürich, "Saal" 1')
    wanted = log.take("2026-03-01", 0.81, participant="007", cpps_db=8.25)
    log.take("2026-03-02", reason="noisy")
    report = tmp_path / "report.html"
    command = [sys.executable, "-m", "voxbooth", "report", "--log-dir", log.folder, "-o", report]
    subprocess.run(command, check=True)
    page = open_page(report.as_uri())
    assert page.evaluate(LOWEST_CONTRAST) >= 4.5
    for query in (short_id(wanted["id"]), "007"):
        page.get_by_label("Result id or participant code").fill(query)
        page.keyboard.press("Enter")
        expect(page.locator("#found")).to_contain_text(f"“{query}”: 1.")
        assert {log.booth, "8.25"} <= set(page.locator("#found dd").all_inner_texts())
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        assert [row["verdict"] for row in csv.DictReader(file)] == ["refer", "retry"]
