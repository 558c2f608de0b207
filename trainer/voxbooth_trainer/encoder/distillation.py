"""Teaching the student what the teacher hears in a voice, and what spoils a take."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from voxbooth.model.hearing import CONDITIONS, SOUNDS
from voxbooth_trainer.encoder import student as network
from voxbooth_trainer.encoder.lessons import SHAPES, Lesson, Voices, fault_lesson, voice_lesson
from voxbooth_trainer.encoder.student import Student, sounding, statistics
from voxbooth_trainer.encoder.teacher import Teacher
from voxbooth_trainer.workers import Workers

_TAUGHT_BLOCKS = 2
"""The teacher's last two of those that are run."""
_FRAME_TARGETS = 256
_BASIS_LESSONS = 24
_FAULT_LESSONS = 0.6
"""For each lesson that the teacher describes."""
_JUDGING_WEIGHT = 0.25
_LEARNING_RATE = 0.003
_WARM_UP_STEPS = 100


class Taught(NamedTuple):
    lesson: Lesson
    """Its spectra are in half precision, since all lessons are kept in memory."""
    frames: Tensor | None = None
    pooled: Tensor | None = None


@dataclass(frozen=True)
class Distilled:
    student: Student
    explained: tuple[float, float]
    """The share of the variance of the teacher's statistics that the student gives, on fresh
    excerpts of the speakers that it heard and of those that it did not."""


def fastest_precision() -> torch.dtype:
    """Half-width arithmetic is three times as fast where the CPU has it, and far slower if not."""
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


class Targets:
    """The teacher's description of a lesson: its frames in a few components, and statistics."""

    def __init__(self, teacher: Teacher, sample: Sequence[Lesson]) -> None:
        self._teacher = teacher
        rows = torch.cat([self._frames(lesson).flatten(0, 1) for lesson in sample])
        self._scale = rows.std(0)
        variances, vectors = torch.linalg.eigh(torch.cov((rows / self._scale).T))
        variances, vectors = variances[-_FRAME_TARGETS:].clamp(1e-6), vectors[:, -_FRAME_TARGETS:]
        # Half whitened: the strongest components tell the words, and weaker ones the voice.
        self._basis = vectors * variances**-0.25 / variances.sqrt().mean().sqrt()

    def teach(self, lesson: Lesson) -> Taught:
        frames = self._frames(lesson) / self._scale
        pooled = statistics(frames, sounding(torch.from_numpy(lesson.log_mel)))
        return Taught(halved(lesson), (frames @ self._basis).half(), pooled)

    def _frames(self, lesson: Lesson) -> Tensor:
        return torch.cat(
            self._teacher.frames(torch.from_numpy(lesson.log_mel))[-_TAUGHT_BLOCKS:], 2
        )


def halved(lesson: Lesson) -> Lesson:
    return lesson._replace(log_mel=lesson.log_mel.astype(np.float16))


def centre(taught: Sequence[Taught]) -> None:
    """Take out what follows from a take's length alone, as the teacher knows each frame's place."""
    pooled = []
    for shape in SHAPES:
        alike = [at for at in taught if at.lesson.shape == shape]
        for parts in ([at.frames for at in alike], [at.pooled for at in alike]):
            known = [part for part in parts if part is not None]
            mean = sum(part.float().mean(0) for part in known) / max(1, len(known))
            for part in known:
                part.sub_(mean)
        pooled += known
    spread = torch.cat(pooled).std(0) + 1e-6
    for part in pooled:
        part.div_(spread)


class _Examiner(nn.Module):
    """The layers that compare the student with its targets. They are not exported."""

    def __init__(self, pooled_width: int) -> None:
        super().__init__()
        self.frames = nn.Linear(network.WIDTH, _FRAME_TARGETS)
        self.pooled = nn.Linear(network.VOICE, pooled_width, bias=False)
        self.offsets = nn.Parameter(torch.zeros(len(SHAPES), network.VOICE))
        self.judge = nn.Sequential(
            nn.SiLU(), nn.Linear(network.QUALITY, len(SOUNDS) + len(CONDITIONS))
        )

    def losses(self, student: Student, taught: Taught) -> Tensor:
        """Return the losses for the kind and the fault, the frames, and the statistics."""
        lesson = taught.lesson
        frames, voice, quality = student(torch.from_numpy(lesson.log_mel).float())
        logits = self.judge(quality).float().split([len(SOUNDS), len(CONDITIONS)], 1)
        judging = sum(
            functional.cross_entropy(guess, torch.from_numpy(truth), reduction="none").mean()
            for guess, truth in zip(logits, (lesson.sounds, lesson.conditions), strict=True)
        )
        losses = [torch.as_tensor(judging), torch.zeros(()), torch.zeros(())]
        if taught.frames is not None and taught.pooled is not None:
            offset = self.offsets[list(SHAPES).index(lesson.shape)]
            losses[1] = functional.mse_loss(self.frames(frames).float(), taught.frames.float())
            losses[2] = functional.mse_loss(self.pooled(voice + offset).float(), taught.pooled)
        return torch.stack(losses)


def prepare(
    teacher: Teacher, heard: Voices, unheard: Voices, count: int, seed: int, workers: Workers
) -> tuple[list[Taught], list[list[Taught]]]:
    """Return the lessons, and the checks on heard and on unheard speakers."""
    rng = np.random.default_rng(seed)
    sample = [voice_lesson(heard, rng) for _ in range(min(count, _BASIS_LESSONS))]
    targets = Targets(teacher, sample)
    checks = max(1, count // 40)
    sources = [heard] * (count + checks) + [unheard] * checks
    taught = workers.map(
        lambda voices: targets.teach(voice_lesson(voices, rng)), sources, "asking the teacher"
    )
    centre(taught)
    faults = workers.map(
        lambda voices: Taught(halved(fault_lesson(voices, rng))),
        [heard] * round(_FAULT_LESSONS * count),
        "spoiling takes",
    )
    return taught[:count] + faults, [taught[count:-checks], taught[-checks:]]


def distil(
    lessons: Sequence[Taught],
    checks: Sequence[Sequence[Taught]],
    passes: int,
    seed: int,
    workers: Workers,
) -> Distilled:
    torch.manual_seed(seed)
    assert lessons[0].pooled is not None
    student, examiner = Student(), _Examiner(lessons[0].pooled.shape[1])
    matrices = [at for at in student.parameters() if at.ndim == 2]
    others = [*(at for at in student.parameters() if at.ndim != 2), *examiner.parameters()]
    optimisers = [
        torch.optim.Muon(matrices, weight_decay=0.05, adjust_lr_fn="match_rms_adamw", ns_steps=4),
        torch.optim.AdamW(others, weight_decay=0.01, fused=True),
    ]
    rng = np.random.default_rng(seed)
    order = np.concatenate([rng.permutation(len(lessons)) for _ in range(passes)])
    weights = torch.tensor([_JUDGING_WEIGHT, 1, 1])

    def learn(step: int) -> None:
        with torch.autocast("cpu", enabled=fastest_precision() == torch.bfloat16):
            losses = examiner.losses(student, lessons[order[step]])
        torch.autograd.backward(losses @ weights)
        if step % 2:  # Two lessons a step, so that most steps mix two shapes.
            nn.utils.clip_grad_norm_([*matrices, *others], 2.0)
            share = min((step + 1) / _WARM_UP_STEPS, 1, 1.5 * (1 - step / len(order)))
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = _LEARNING_RATE * share
                optimiser.step()
                optimiser.zero_grad()

    workers.map(learn, range(len(order)), "teaching")
    with torch.no_grad():
        heard, unheard = (_explained(student, examiner, check) for check in checks)
        # Distances between takes become the teacher's, which is what a ridge regression relies on.
        _, strengths, directions = torch.linalg.svd(examiner.pooled.weight, full_matrices=False)
        turn = strengths[:, None] * directions / examiner.pooled.out_features**0.5
        student.voice.weight.copy_(turn @ student.voice.weight)
        student.voice.bias.copy_(turn @ student.voice.bias)
    return Distilled(student.eval(), (heard, unheard))


def _explained(student: Student, examiner: _Examiner, check: Sequence[Taught]) -> float:
    missed = sum(float(examiner.losses(student, at)[2]) for at in check)
    whole = sum(float(at.pooled.square().mean()) for at in check if at.pooled is not None)
    return 1 - missed / whole
