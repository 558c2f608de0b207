"""The scoring thread's work: samples into the Screener, records and the snapshot out."""

import time
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from voxbooth.audio.files.decoded import Coding
from voxbooth.core.clock import HOP_S, RATE_HZ, Floats
from voxbooth.core.records import Phonation, Sentence
from voxbooth.model.loading import Model
from voxbooth.monitor.booth import Hearing, InUse, RunningBooth
from voxbooth.monitor.choice import Choice
from voxbooth.screening.pipeline import Found, Live, Screener
from voxbooth.screening.visit import Expectation
from voxbooth.screening.voices import SCORE_DIGITS, Thresholds
from voxbooth.site.calibration_file import Calibration

# A sound this far over the room, for this long, may be somebody's attempt at a vowel.
_LOUD_DB = 15.0
_LOUD_S = 0.8
_QUIETEST_ROOM_DBFS = -70.0


def in_use(model: Model, calibration: Calibration | None = None) -> InUse:
    threshold = round((calibration or model.card).threshold, SCORE_DIGITS)
    if calibration is None:
        return InUse(model.sha256, threshold)
    together = round(calibration.sentence.threshold, SCORE_DIGITS) if calibration.sentence else None
    return InUse(model.sha256, threshold, calibration.id, together)


class Scorer:
    """Another thread may assign `choice`. It is taken up between phonations."""

    def __init__(self, booth: RunningBooth, choice: Choice) -> None:
        self.choice = choice
        self.constant_s = 0.0
        """How long the input has been constant samples."""
        self._booth = booth
        self._screener = Screener(
            choice.model, RATE_HZ, min_duration_s=booth.settings.screening.min_duration_s
        )
        self._applied: tuple[Choice, str | None] | None = None
        self._coming: InUse | None = None
        self._loud_s = 0.0
        self._expected: Expectation | None = None
        self._rate_hz = RATE_HZ
        self._unfed: Floats = np.empty(0, np.float32)

    def feed(self, samples: Floats, rate_hz: int, arrived_monotonic_s: float) -> None:
        """Where a sentence may follow a vowel, the visit must have its say after every hop."""
        samples = np.concatenate([self._unfed, samples]) if len(self._unfed) else samples
        step = stop = len(samples)
        if self._expected or self._asks_sentence:
            step = round(rate_hz * HOP_S)
            # A file's hops are whole, so that its time does not depend on its blocks.
            stop -= 0 if self._booth.live else stop % step
            if self._booth.live and stop > step and stop <= (self.spare_s + HOP_S) * rate_hz:
                step = stop  # Only its last hop can give a record.
        self._unfed, self._rate_hz = samples[stop:].copy(), rate_hz
        for start in range(0, stop, step or 1):
            self._feed(samples[start : start + step], rate_hz, arrived_monotonic_s)

    @property
    def spare_s(self) -> float:
        """How much more audio must come before there can be a record."""
        return self._screener.spare_s

    @property
    def _asks_sentence(self) -> bool:
        return (
            self._screener.model.card.sentence is not None and self._booth.reception.asks_sentence
        )

    def _feed(self, samples: Floats, rate_hz: int, arrived_monotonic_s: float) -> None:
        booth, screener = self._booth, self._screener
        began_s = time.monotonic()
        if self._expected:
            self._follow_visit()  # Somebody may have pressed Skip, or chosen another language.
        if not booth.hearing.holding:
            self.follow_choice()
        results = screener.feed(samples, may_wait=len(samples) < 2 * HOP_S * rate_hz - 1)
        live = screener.live
        self.constant_s = live.constant_s
        booth.hearing = Hearing(
            holding=live.holding,
            held_s=live.held_s,
            rolling=live.rolling,
            level_dbfs=live.level_dbfs,
            noise_floor_dbfs=live.noise_floor_dbfs,
            spectrum=live.spectrum,
            last_audio_monotonic_s=(
                booth.hearing.last_audio_monotonic_s
                if booth.stands("muted")
                else arrived_monotonic_s
            ),
        )
        booth.count("audio_s", len(samples) / rate_hz)
        booth.count("processing_s", time.monotonic() - began_s)
        booth.reception.hear(len(samples) / rate_hz, talk=live.speaking)
        self._notice_sound(live, len(samples) / rate_hz)
        self._emit(results, arrived_monotonic_s)

    def gap(self, lost_s: float = 0.0, *, rate_hz: int | None = None) -> None:
        """Audio was lost, or a stream begins: an open phonation ends as a retry."""
        self._feed_rest()
        self._end(self._screener.gap(lost_s, rate_hz=rate_hz))

    def begin_file(self, rate_hz: int, coding: Coding) -> None:
        self._screener.coding = coding
        self.gap(rate_hz=rate_hz)

    def finish(self) -> None:
        self._feed_rest()
        self._end(self._screener.finish())

    def go_deaf(self) -> None:
        """No sentence will come, so the vowel decides."""
        self._booth.reception.skip()
        self._follow_visit()

    def follow_choice(self) -> None:
        """Take up a new model, calibration, microphone or minimum duration."""
        booth, choice = self._booth, self.choice
        self._screener.min_duration_s = booth.settings.screening.min_duration_s
        if self._applied != (choice, booth.microphone):
            self._applied = (choice, booth.microphone)
            self._coming = self._judge(choice)
            self._screener.use(
                choice.model, self._coming.threshold, self._coming.sentence_threshold
            )
        self._notice_swap()

    def _judge(self, choice: Choice) -> InUse:
        booth, model, calibration = self._booth, choice.model, choice.calibration
        problem = choice.calibration_problem
        if calibration:
            problem = calibration.mismatch(model, booth.microphone)
        booth.report("model", choice.model_problem)
        booth.report(
            "calibration",
            problem
            and f"{problem} The model's own threshold is used instead. Run `voxbooth calibrate` "
            "again, or `voxbooth calibrate --remove`.",
        )
        if calibration and not problem:
            return in_use(model, calibration)
        return in_use(model)

    def _notice_swap(self) -> None:
        coming, screener = self._coming, self._screener
        if coming is None or screener.model.sha256 != coming.model:
            return
        card = screener.model.card
        if screener.thresholds != Thresholds.of(card, coming.threshold, coming.sentence_threshold):
            return
        self._coming = None
        if coming != self._booth.in_use:
            self._booth.in_use = coming
            source = (
                f"calibration {coming.calibration}" if coming.calibration else "the model's own"
            )
            self._booth.event(
                "model",
                f"Using the model {coming.model[:12]} "
                f"with the threshold {coming.threshold:g} ({source}).",
                **coming._asdict(),
            )

    def _notice_sound(self, live: Live, duration_s: float) -> None:
        floor_dbfs = max(live.noise_floor_dbfs or _QUIETEST_ROOM_DBFS, _QUIETEST_ROOM_DBFS)
        loud = live.level_dbfs is not None and live.level_dbfs > floor_dbfs + _LOUD_DB
        self._loud_s = self._loud_s + duration_s if loud and not live.holding else 0.0
        if self._loud_s >= _LOUD_S:
            self._booth.reception.hear_sound()

    def _feed_rest(self) -> None:
        rest, self._unfed = self._unfed, self._unfed[:0]
        if len(rest):
            self._feed(rest, self._rate_hz, time.monotonic())

    def _follow_visit(self) -> None:
        """Have the screener listen for speech exactly while the prompt for it is up."""
        before, self._expected = self._expected, self._booth.reception.expectation
        if self._expected == before:
            return
        if self._expected is None:
            self._screener.stop_expecting()
            return
        self._screener.expect_sentence(self._expected.language)
        if before is None or before.visit != self._expected.visit:
            self._booth.count("sentences_asked")

    def _end(self, results: Sequence[Found]) -> None:
        self._booth.hearing = Hearing(
            noise_floor_dbfs=self._booth.hearing.noise_floor_dbfs,
            last_audio_monotonic_s=self._booth.hearing.last_audio_monotonic_s,
        )
        self._emit(results, time.monotonic())

    def _emit(self, results: Sequence[Found], arrived_monotonic_s: float) -> None:
        booth = self._booth
        arrived_s = time.time() - (time.monotonic() - arrived_monotonic_s)
        for result in results:
            booth.records.wait_for_room()
            if isinstance(result, Sentence):
                self._add_sentence(result, arrived_s)
            elif isinstance(result, Phonation):
                if (result.model, result.threshold) != booth.in_use[:2]:
                    self._notice_swap()
                self._loud_s = 0.0
                result = replace(
                    result, microphone=booth.microphone, calibration=booth.in_use.calibration
                )
                booth.reception.add(
                    result,
                    arrived_s,
                    asks_sentence=self._asks_sentence,
                    is_visitors=self._screener.is_visitors(result),
                )
                self._follow_visit()
            else:
                booth.reception.add(result, arrived_s)
        if self._expected:
            booth.reception.tick()
        self._notice_swap()

    def _add_sentence(self, sentence: Sentence, arrived_s: float) -> None:
        in_use = self._booth.in_use
        if "sentence" not in sentence.basis or in_use.sentence_threshold is not None:
            sentence = replace(sentence, calibration=in_use.calibration)
        if self._expected:
            self._booth.reception.add_sentence(sentence, self._expected, arrived_s)
