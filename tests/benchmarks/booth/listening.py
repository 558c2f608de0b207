"""What the held-out models make of every test recording, through the product's own pipeline."""

import copy
from collections import defaultdict

import msgspec
import numpy as np

from tests.benchmarks.booth.conditions import CONDITIONS, NOISE_CURVE, Booth, same_voices
from tests.support.praat_voice import praats_measures
from tests.support.scenes import phonations, recording, screen
from voxbooth.audio.channels import ChannelPicker
from voxbooth.audio.files.opening import read_audio
from voxbooth.core.clock import RATE_HZ
from voxbooth.model.loading import load_model
from voxbooth_trainer.augmentation.acoustics import load_ambience
from voxbooth_trainer.augmentation.sounds import KINDS, synthesise
from voxbooth_trainer.corpora.audio import load_signal

# SVD's vowels are short, and all of them should count.
SHORT = {"min_duration_s": 0.3}
LONGEST_S = 3
SYNTHETIC_PER_KIND = 25


def hear_fold(material, folder, fold):
    """Return, by the name of each trial, a list of (recording, result)."""
    model, svd_model = (load_model(folder / f"{name}-{fold}.onnx") for name in ("both", "svd"))
    rng = np.random.default_rng(fold)
    heard = defaultdict(list)
    for trial, entry, result in _vowels(material, fold, model, rng):
        heard[trial].append((entry, result))
    for entry in material.within(fold, material.svd):
        heard["svd"].append((entry, recording(svd_model, *read_audio(entry.path), **SHORT)))
    for entry in material.within(fold, material.whole):
        heard["whole"].append((entry, phonations(screen(model, *read_audio(entry.path)))))
    for sound in material.within(fold, material.other_vowels):
        booth = Booth(load_signal(sound.path)[0], rng)
        heard["other vowels"].append((sound, recording(model, booth.quiet, **SHORT)))
    for trial in ("sentences", "distractors"):
        for sound in material.within(fold, getattr(material, trial)):
            signal = load_signal(sound.path)[0]
            for place, staged in (("as files", signal), ("in a booth", Booth(signal, rng).quiet)):
                heard[f"{trial}, {place}"].append((sound.kind, phonations(screen(model, staged))))
    for kind in [*KINDS] * SYNTHETIC_PER_KIND:
        staged = Booth(synthesise(kind, 2.5, rng), rng).quiet
        heard["new synthetic sounds"].append((kind, phonations(screen(model, staged))))
    return heard


def hear_other_site(material, folder):
    model = load_model(folder / "svd.onnx")
    results = [(at, recording(model, *read_audio(at.path), **SHORT)) for at in material.pvqd]
    return {"other site": results}


def _vowels(material, fold, model, rng):
    ambience = load_ambience(material.within(fold, material.distractors))
    unlimited = copy.copy(model)
    unlimited.card = msgspec.structs.replace(model.card, min_snr_db=0)
    for number, entry in enumerate(material.within(fold, material.vowels)):
        native, rate_hz = read_audio(entry.path)
        as_file = recording(model, native, rate_hz, **SHORT)
        yield "files", entry, as_file
        vowel = load_signal(entry.path)[0]
        if len(vowel) >= 1.3 * RATE_HZ:
            yield "long vowels", entry, recording(model, Booth(vowel, rng).quiet)
        booth = Booth(vowel[: LONGEST_S * RATE_HZ], rng, ambience)
        for name, stage in CONDITIONS.items():
            yield name, entry, recording(model, stage(booth), **SHORT)
        for name, stage in NOISE_CURVE.items():
            yield f"{name}, no limit", entry, recording(unlimited, stage(booth), **SHORT)
        if as_file.score is None or number % 3:
            continue
        if len(vowel) <= LONGEST_S * RATE_HZ:
            yield "praat", entry, (as_file, praats_measures(native, rate_hz))
        for name, (frames, rate) in same_voices(native, rate_hz).items():
            mono = ChannelPicker(None).pick(frames) if frames.ndim == 2 else frames
            yield "same voice", name, (as_file.score, recording(model, mono, rate, **SHORT).score)
