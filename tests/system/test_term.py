"""Two terms of a programme, run through the pages, with real voices, monitors and a broker.

Two booths send their results by MQTT, and a third is collected by copy. It needs no root.
"""

import json
import math
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from importlib.metadata import version
from itertools import islice

import numpy as np

import voxbooth
from tests.outputs.mqtt.conftest import broker  # noqa: F401
from tests.outputs.web.conftest import browser, open_page  # noqa: F401
from tests.support.readers import readers
from tests.support.rigs import need_module
from tests.support.running_monitor import RATE_HZ, VOXBOOTH, RunningMonitor, private_env, until
from tests.support.scenes import scene
from tests.support.staff import bytes_in, staff, visits_in
from tests.support.staged_booth import free_port

SITES = ("north", "south", "van")
TEACHERS = {f"TCH{number:02}": SITES[number % 3] for number in range(24)}
ROSTER = "Name;Code;School\n" + "".join(f"Anna Lee;{code};{at}\n" for code, at in TEACHERS.items())
EARLIER = "import time\nnow = time.time\ntime.time = lambda: now() - 150 * 86400\n"


def load_roster(page):
    page.get_by_role("link", name="Programme").click()
    file = {"name": "teachers.csv", "mimeType": "text/csv", "buffer": ROSTER.encode()}
    page.get_by_label("The roster's file").set_input_files(file)
    page.get_by_role("button", name="Load").click()
    assert "24 codes" in page.locator("#told").inner_text()


@contextmanager
def booth(folder, mqtt, open_page, *, last_term):  # noqa: F811
    """Yield a running monitor, and its operator's page."""
    folder.mkdir(exist_ok=True)
    env, port = private_env(folder), free_port()
    if last_term:
        (folder / "sitecustomize.py").write_text(EARLIER)
        env["PYTHONPATH"] = f"{folder}:{env.get('PYTHONPATH', '')}"
    settings = f'booth = "{folder.name}"\n[web]\nlisten = "{port}"\n{mqtt}'
    (folder / "booth.toml").write_text(settings)
    options = ("--config", folder / "booth.toml", "--log-dir", folder / "log", "--tasks", "vowel")
    with RunningMonitor("--input", "-", *options, env=env) as monitor:
        monitor.say(scene(0.5))
        monitor.expect(event="start")
        token = (folder / "state/voxbooth/staff-token").read_text().strip()
        page = open_page(f"http://127.0.0.1:{port}/operator#token={token}")
        yield monitor, page
        page.close()
        monitor.process.stdin.close()
        assert monitor.wait() == 0


def screen(monitor, page, code, sound, **awaited):
    if code in TEACHERS:
        page.get_by_label("Pick from the roster").select_option(code)
    else:
        page.get_by_placeholder("Next code").fill(code)
    page.get_by_role("button", name="Set", exact=True).click()
    if code not in TEACHERS:
        page.get_by_text(f"{code} is not on the roster").wait_for()
        page.locator("#again").click()
    page.locator("#participant", has_text=code).wait_for()
    monitor.say(scene(sound))
    return monitor.expect(participant=code, **awaited)


def own_count(folders, findings):
    """Count from the booths' files with nothing but json."""

    def read(kind):
        paths = [path for folder in folders for path in sorted(folder.glob(f"{kind}s-*"))]
        return [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]

    visits = {visit["id"]: visit for visit in read("visit")}
    for amendment in read("amendment"):
        if amendment["action"] == "recode":
            visits[amendment["visit"]]["participant"] = amendment["participant"]
        elif amendment["action"] == "void":
            del visits[amendment["visit"]]
        else:
            assert all(
                sha256(at.encode()).hexdigest() != amendment["visit_sha256"] for at in visits
            )
    start = (datetime.now(UTC) - timedelta(100)).isoformat()
    now, before = (
        {at["participant"]: at for at in visits.values() if (at["time"] > start) == is_now}
        for is_now in (True, False)
    )
    screened = {code for code, at in now.items() if at["verdict"] != "retry"}
    referred = {code for code, at in now.items() if at["verdict"] == "refer"}
    return now, before, screened, referred, referred - findings


def test_a_terms_programme(data_dir, bundled_model, broker, open_page, tmp_path):  # noqa: F811
    expect, hub = need_module("playwright.sync_api").expect, tmp_path / "hub"
    well, ill = (
        list(islice(voices(data_dir, bundled_model, label, verdict), 24))
        for label, verdict in (("healthy", "typical"), ("pathological", "refer"))
    )
    broker.start()
    mqtt = f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\n'
    (tmp_path / "hub.toml").write_text(f'[folders]\nlog = "hub"\n{mqtt}')
    with ExitStack() as stack:

        def start(*arguments):
            command = [*VOXBOOTH, *arguments, "--config", tmp_path / "hub.toml"]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            process = stack.enter_context(
                subprocess.Popen(command, env=private_env(tmp_path), **pipes)
            )
            stack.callback(process.terminate)
            return process.stdout.readline().decode()

        assert "Collecting from" in start("collect", "--mqtt")
        link = start("serve", "--listen", "0").split()[-1]
        for last_term in (True, False):
            for site in SITES:
                options = (tmp_path / site, mqtt * (site != "van"), open_page)
                with booth(*options, last_term=last_term) as (monitor, page):
                    run_day(monitor, page, site, well, ill, last_term=last_term)
        logs = [tmp_path / site / "log" for site in SITES]
        shutil.copytree(logs[2], tmp_path / "stick" / "van")
        staff(hub, "collect", tmp_path / "stick")
        until(lambda: visits_in(hub) == visits_in(*logs), "the hub to have every visit")

        page = open_page(link)
        load_roster(page)
        found = page.locator("#without-finding td").first.inner_text()
        page.get_by_role("link", name=f"Enter the finding of {found}").click()
        page.get_by_role("button", name="Disorder").click()
        page.get_by_role("link", name="Programme").click()
        now, before, screened, referred, waiting = own_count(logs, {found})
        limits = bundled_model.card.repeatability
        changed = {
            code
            for code in screened & before.keys()
            if has_changed(before[code], now[code], limits)
        }
        to_recheck = {code for code in waiting if now[code]["priority"] == "recheck"}
        lists = {
            "screened": screened,
            "due": TEACHERS.keys() - screened,
            "to-come-back": (now.keys() - screened) | to_recheck,
            "without-finding": waiting,
            "changed": changed,
        }
        print({name: len(codes) for name, codes in lists.items()}, "referred:", len(referred))
        for name, codes in lists.items():
            assert set(page.locator(f"#{name} td:first-child").all_inner_texts()) == codes != set()
        counts = (
            TEACHERS,
            screened,
            lists["due"],
            referred,
            lists["to-come-back"],
            waiting,
            changed,
        )
        assert page.locator("#totals dd").all_inner_texts() == [str(len(at)) for at in counts]
        page.get_by_role("link", name="Booths").click()
        assert page.locator("#booths td:first-child").all_inner_texts() == list(SITES)
        for row in page.locator("#booths tbody tr").all():
            for shown in (version("voxbooth"), bundled_model.sha256[:8], " GB"):
                expect(row).to_contain_text(shown)
    for folder in (hub, *logs):
        assert not any(each in bytes_in(folder) for each in (b"Anna", b"LEAVER"))


def voices(data_dir, model, label, verdict):
    for reader in readers(data_dir / "svd/visits.csv", label=label):
        sound, is_long = scene(reader.vowel), len(reader.vowel) > 1.3 * RATE_HZ
        if is_long and voxbooth.screen(sound, RATE_HZ, model=model).verdict == verdict:
            yield reader.vowel


def run_day(monitor, page, site, well, ill, *, last_term):
    """Six of a site's eight come each term. In the second, two are hoarse and one gives up."""
    own = [(number, code) for number, code in enumerate(TEACHERS) if TEACHERS[code] == site]
    if last_term:
        load_roster(page)
        page.get_by_role("link", name="Live").click()
        for number, code in own[:6]:
            screen(monitor, page, code, well[number], type="visit")
        return
    page.get_by_label("Pick from the roster").wait_for()
    for place, (number, code) in enumerate(own[1:5]):
        screen(monitor, page, code, (ill if place % 2 else well)[number], type="visit")
    for typed, button in (
        ("TYPO", "Change the code"),
        ("TEST", "Void this"),
        ("LEAVER", "Erase all"),
    ):
        visit = screen(monitor, page, typed, well[own[6][0]], type="visit")
        page.get_by_role("link", name=f"Edit {visit['id'][:8]}").click()
        page.get_by_label("The right code").fill(own[6][1])
        page.get_by_role("button", name=button).click()
        if typed == "LEAVER":
            page.get_by_role("button", name="Erase for good").click()
        page.locator("#told").wait_for()
        page.get_by_role("link", name="Live").click()
    number, code = own[5]
    screen(monitor, page, code, well[number][: round(0.8 * RATE_HZ)], verdict="retry")


def has_changed(earlier, later, limits):
    odds = [
        math.log(score / (1 - score))
        for score in np.clip([earlier["score"], later["score"]], 0.01, 0.99)
    ]
    return (
        abs(odds[1] - odds[0]) > limits["score/vowel"].distance
        or abs(later["severity"] - earlier["severity"]) > limits["severity/vowel"].distance
    )
