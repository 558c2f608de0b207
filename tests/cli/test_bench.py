"""`voxbooth bench`, on a made-up clock: how fast this machine is belongs in the benchmarks."""

import json
import time

import pytest
from click.testing import CliRunner

from voxbooth.cli.main import main
from voxbooth.core.records import Phonation
from voxbooth.screening.pipeline import Screener


@pytest.fixture
def bench(monkeypatch):
    def run(*arguments, cpu_share):
        """Run as on a board where a vowel costs `cpu_share` of a core, and quiet a 100th of it."""
        spent_s, feed = [0.0], Screener.feed

        def costly_feed(screener, samples):
            records = feed(screener, samples)
            verdicts.extend(record.verdict for record in records if isinstance(record, Phonation))
            is_loud = samples.std() > 0.005
            spent_s[0] += len(samples) / 48_000 * cpu_share * (1 if is_loud else 0.01)
            return records

        monkeypatch.setattr(Screener, "feed", costly_feed)
        for clock in ("thread_time", "perf_counter"):
            monkeypatch.setattr(time, clock, lambda: spent_s[0])
        return CliRunner().invoke(main, ["bench", *arguments], catch_exceptions=False)

    verdicts = run.verdicts = []
    return run


def test_it_reports_the_cost_of_vowels_that_got_their_verdicts(bench, bundled_model):
    result = bench("--json", cpu_share=0.25)
    figures = json.loads(result.stdout)
    assert (result.exit_code, figures["model"]) == (0, bundled_model.sha256)
    assert figures["cpu_share"] == pytest.approx(0.25, rel=0.03)
    assert figures["quiet_cpu_share"] == pytest.approx(0.0025, rel=0.03)
    assert figures["slowest_hop_ms"] == pytest.approx(16)
    assert len(bench.verdicts) > 3
    assert set(bench.verdicts) == {"typical"}


def test_a_board_that_cannot_keep_up_fails_after_showing_its_figures(bench):
    result = bench(cpu_share=1.5)
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1
    assert "cannot keep up" in line
    assert "96.0 ms of the 64 ms" in result.stdout
