"""Models, gates and judges that have not heard the speakers and sounds they are tested on."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from voxbooth.model.loading import BUNDLED_MODEL
from voxbooth_trainer import fitting
from voxbooth_trainer.augmentation.acoustics import load_ambience
from voxbooth_trainer.corpora.manifest import read_manifests, read_sounds
from voxbooth_trainer.gate import bundled_gate
from voxbooth_trainer.gate.training import fit_gate, gate_rows
from voxbooth_trainer.judge.examples import Studio
from voxbooth_trainer.judge.network import load_encoder
from voxbooth_trainer.judge.training import fit_judge
from voxbooth_trainer.learning.sampling import speaker_folds
from voxbooth_trainer.learning.tasks import detection_task
from voxbooth_trainer.recipes.loading import load_recipe

FOLDS = 5
SEED = 0
WITHOUT_LA = "without-la"
# PVQD lists these two people twice.
SAME_PERSON = {"pvqd-la90026": "pvqd-la9026", "pvqd-pt006": "pvqd-pt078"}


@dataclass
class Corpora:
    voices: list
    whole: list
    minsk: list
    other_vowels: list
    distractors: list

    @classmethod
    def read(cls, data):
        def people(*names):
            entries = read_manifests([data / name for name in names])
            return [replace(at, speaker=SAME_PERSON.get(at.speaker, at.speaker)) for at in entries]

        return cls(
            people("svd/visits.csv", "pvqd/visits.csv"),
            people("pvqd/whole.csv"),
            people("minsk/manifest.csv"),
            *(
                read_sounds([data / at])
                for at in ("svd/other-vowels.csv", "distractors/sounds.csv")
            ),
        )

    def __post_init__(self):
        people = [*self.voices, *self.whole, *self.other_vowels]
        strata = [f"{at.manifest.parent.name} {getattr(at, 'label', '')}" for at in people]
        speakers = [at.speaker for at in people]
        self._folds = dict(zip(speakers, speaker_folds(speakers, strata, FOLDS, SEED), strict=True))
        kinds = Counter(sound.kind for sound in self.distractors)
        self._folds |= {kind: at % FOLDS for at, (kind, _) in enumerate(kinds.most_common())}

    @property
    def sounds(self):
        return self.distractors + self.other_vowels

    def fold(self, recording):
        return self._folds[recording.speaker or recording.kind]

    def within(self, fold, recordings):
        return [at for at in recordings if self.fold(at) == fold]


def train_models(corpora, folder, workers, encoder=BUNDLED_MODEL):
    """Write a model for each fold, and one without PVQD's site LA, as `make model` trains them.

    All share one encoder. The bundled gate only cuts the training takes out.
    """
    ambience, cutter = load_ambience(corpora.sounds), bundled_gate()
    studio, task = (
        Studio(load_encoder(encoder), ambience, SEED),
        detection_task(corpora.voices),
    )
    arguments = corpora.voices, load_recipe("booth"), task, cutter, ambience, SEED, studio
    material = fitting.gather(*arguments, for_judge=True, workers=workers)
    sources = fitting.judge_sources(material, corpora.sounds, cutter, studio, workers)
    recordings = corpora.voices + corpora.sounds
    rows = list(zip_longest(recordings, gate_rows(recordings, SEED, ambience, workers)))

    def train(name):
        def heard(at):
            if at is None or name == WITHOUT_LA:
                return getattr(at, "site", None) != "LA"
            return corpora.fold(at) != name

        gate = fit_gate([part for at, part in rows if heard(at)], SEED)
        judge = fit_judge(studio.encoder, [source for at, source in sources if heard(at)], SEED)
        training = np.array([heard(at) for at in corpora.voices])
        content = fitting.fit_on(material, gate, judge, training).content
        (folder / f"{name}.onnx").write_bytes(content)

    workers.map(train, [*range(FOLDS), WITHOUT_LA], "models")
