"""Models and gates that have not heard the speakers and kinds of sound they are tested on."""

from collections import Counter
from dataclasses import dataclass

from joblib import delayed

from voxbooth_trainer.augmentation.acoustics import load_ambience
from voxbooth_trainer.augmentation.sounds import KINDS
from voxbooth_trainer.corpora.manifest import read_manifests, read_sounds
from voxbooth_trainer.fitting import fit_model
from voxbooth_trainer.gate.training import fit_gate, recorded_rows, synthetic_rows
from voxbooth_trainer.learning.sampling import speaker_folds
from voxbooth_trainer.recipes.loading import load_recipe

FOLDS = 4
SEED = 0


@dataclass
class Material:
    svd: list
    pvqd: list
    whole: list
    sentences: list
    other_vowels: list
    distractors: list

    @classmethod
    def read(cls, data):
        voices = ("svd/manifest.csv", "pvqd/manifest.csv", "pvqd/whole.csv")
        sounds = ("svd/phrases.csv", "svd/other-vowels.csv", "distractors/sounds.csv")
        return cls(
            *(read_manifests([data / name]) for name in voices),
            *(read_sounds([data / name]) for name in sounds),
        )

    def __post_init__(self):
        people = [*self.vowels, *self.whole, *self.sentences, *self.other_vowels]
        strata = [f"{at.manifest.parent.name} {getattr(at, 'label', '')}" for at in people]
        speakers = [at.speaker for at in people]
        self._folds = dict(zip(speakers, speaker_folds(speakers, strata, FOLDS, SEED), strict=True))
        # The steadiest kinds are dealt first, so that each fold has real noise of its own.
        steady = Counter()
        for sound in self.distractors:
            steady[sound.kind] += len(load_ambience([sound]))
        self._folds |= {kind: at % FOLDS for at, (kind, _) in enumerate(steady.most_common())}

    @property
    def vowels(self):
        return self.svd + self.pvqd

    @property
    def sounds(self):
        return self.distractors + self.sentences + self.other_vowels

    def fold(self, recording):
        return self._folds[recording.speaker or recording.kind]

    def within(self, fold, recordings):
        return [at for at in recordings if self.fold(at) == fold]

    def outside(self, fold, recordings):
        return [at for at in recordings if self.fold(at) != fold]


def train_models(material, folder, parallel):
    """Write `both-N` (as the bundled model) and `svd-N` for each fold, and `svd` for all of SVD."""
    recordings = material.vowels + material.sounds
    synthetic = parallel(delayed(synthetic_rows)(kind, SEED) for kind in KINDS)
    recorded = parallel(delayed(recorded_rows)(at, SEED) for at in recordings)
    rows = dict(zip(recordings, recorded, strict=True))

    def job(corpora, sounds):
        heard = [*max(corpora.values(), key=len), *sounds]
        return delayed(_train)(corpora, sounds, [rows[at] for at in heard] + synthetic, folder)

    jobs = [
        job(
            {
                f"both-{fold}": material.outside(fold, material.vowels),
                f"svd-{fold}": material.outside(fold, material.svd),
            },
            material.outside(fold, material.sounds),
        )
        for fold in range(FOLDS)
    ]
    parallel([*jobs, job({"svd": material.svd}, material.sounds)])


def _train(corpora, sounds, gate_rows, folder):
    gate, ambience = fit_gate(gate_rows, SEED), load_ambience(sounds)
    for name, entries in corpora.items():
        fitted = fit_model(entries, load_recipe("booth"), gate, ambience, SEED)
        (folder / f"{name}.onnx").write_bytes(fitted.content)
