"""What a recipe can say. docs/training.md describes each setting."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from voxbooth.features.front_end import FRONT_ENDS, make_front_end

Count = Annotated[int, Meta(ge=1, le=10_000)]
RowLimit = Annotated[int, Meta(ge=100, le=100_000)]
Vectors = Annotated[int, Meta(ge=2, le=1024)]
Share = Annotated[float, Meta(gt=0, lt=1)]
Positive = Annotated[float, Meta(ge=1e-9, le=1e6)]
Candidates = Meta(min_length=1, max_length=50)


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Rows(Section, frozen=True):
    final: RowLimit = 10_000
    inner: RowLimit = 3000
    held_out_windows: RowLimit = 20_000
    degraded_copies: Annotated[int, Meta(ge=0, le=50)] = 0


class Bases(Section, frozen=True):
    min_contribution: Share = 0.002
    largest: tuple[Count, Count] | None = None
    speakers_per_class: Count | None = None


class Selection(Section, frozen=True):
    method: Literal["maxrel", "maxcontrib"] = "maxrel"
    counts: Annotated[tuple[Count, ...], Candidates] = (20,)
    bins: Annotated[int, Meta(ge=2, le=256)] | Literal["shuffle-test"] = "shuffle-test"
    contributions: Annotated[tuple[Share, ...], Candidates] = (0.01,)

    @property
    def sizes(self) -> tuple[float, ...]:
        return self.counts if self.method == "maxrel" else self.contributions


class Classifier(Section, frozen=True):
    kind: Literal["rbf-svm", "linear-svm", "gmm"] = "rbf-svm"
    scaling: Literal["standard", "range"] = "standard"
    measure_weight: Annotated[float, Meta(ge=0.1, le=10)] = 1.0
    spherical: bool = False
    c: Annotated[tuple[Positive, ...], Candidates] = (1.0,)
    gamma: Annotated[tuple[Positive, ...], Candidates] = (1.0,)
    gamma_over_features: bool = True
    components: Annotated[int, Meta(ge=1, le=512)] = 16
    vectors: Vectors | None = None


class Severity(Section, frozen=True):
    features: Literal["all", "measures"] = "all"
    c: Positive = 10.0
    gamma: Positive = 0.3
    epsilon: Annotated[float, Meta(ge=0, le=50)] = 5.0
    rows: RowLimit = 3000
    vectors: Vectors | None = None


class Search(Section, frozen=True):
    folds: Annotated[int, Meta(ge=2, le=20)] = 4
    criterion: Literal["eer", "accuracy"] = "eer"


class Decision(Section, frozen=True):
    quantile: Annotated[float, Meta(ge=0, le=1)] = 0.5
    threshold: Literal["balanced", "boundary"] = "balanced"


class Recipe(Section, frozen=True):
    name: Annotated[str, Meta(min_length=1, max_length=100)]
    front_end: str
    purpose: Literal["screening", "research"] = "research"
    min_snr_db: Annotated[float, Meta(ge=0, le=60)] = 0.0
    rows: Rows = Rows()
    bases: Bases = Bases()
    selection: Selection = Selection()
    classifier: Classifier = Classifier()
    severity: Severity | None = None
    search: Search = Search()
    decision: Decision = Decision()

    def __post_init__(self) -> None:
        if self.front_end not in FRONT_ENDS:
            raise ValueError(f"`front_end` must be one of {', '.join(FRONT_ENDS)}")
        if self.screening and self.front_end != "booth":
            raise ValueError(
                f"the front end {self.front_end} depends on the recording's level, "
                'so it needs `purpose = "research"`'
            )

    @property
    def screening(self) -> bool:
        return self.purpose == "screening"

    @property
    def matrix_shape(self) -> tuple[int, int] | None:
        return make_front_end(self.front_end).matrix_shape
