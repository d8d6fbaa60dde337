"""The dimensions along which problems differ, and the levels that each is tried at."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

_MOST_COEFFICIENTS = 3000
_MOST_VALUES = 300_000


def is_large(series: int, order: int, rows: int) -> bool:
    return series * series * order > _MOST_COEFFICIENTS or rows * series * order > _MOST_VALUES


@dataclass(frozen=True)
class Recipe:
    """All that decides a problem. The defaults make a plain one, and `LEVELS` has the other values."""

    series: int = 5
    order: int = 2
    rows: int | str = "ample"
    dependence: str = "slight"
    oddity: str = "none"
    graph: str = "sparse"
    profile: str = "even"
    noise: float = 1.0
    scale: float = 1.0
    unit_spread: float = 1.0
    target_unit: float = 1.0
    share: float = 0.2  # of lambda_max
    l2_ratio: float = 0.0
    weights: str = "ones"
    free: str = "none"
    forbidden: str = "none"
    path: str = "coarse"
    start: str = "sparser"
    future: str = "planted"  # any other is left as it is drawn, and solved
    penalty: str = "dwglasso"
    seed: int = 0

    @property
    def n_rows(self) -> int:
        unknowns = self.series * self.order
        by_shape = {"ample": 2 * unknowns + 100, "square": unknowns, "wide": max(2 * unknowns // 5, 1)}
        return by_shape[self.rows] if isinstance(self.rows, str) else self.rows

    @property
    def large(self) -> bool:
        return is_large(self.series, self.order, self.n_rows)

    @property
    def work(self) -> int:
        """Roughly what forming the moments and a hundred gradient steps take."""
        return (self.series * self.order) ** 2 * (self.n_rows + 100 * self.series)

    @property
    def levels(self) -> list["Level"]:
        """Those in which it differs from the plain problem."""
        return [level for level in LEVELS if getattr(self, level.dimension) == level.value]

    @property
    def has_echo(self) -> bool:
        """Whether the last series is a noisy copy of the first, which screening misses."""
        return self.graph == "hidden source" and self.series > 1

    @property
    def harsh(self) -> bool:
        return any(level.harsh for level in self.levels)

    def trying(self, level: "Level") -> Self:
        """With that level, and those that go beside it."""
        return self.having([level, *(other for other in LEVELS if other.name in level.beside)])

    def having(self, levels: Iterable["Level"]) -> Self:
        return replace(self, **{level.dimension: level.value for level in levels})


@dataclass(frozen=True)
class Level:
    """One value of one dimension.

    Attributes
    ----------
    extreme
        It is tried alone and under a full penalty. The others are also tried with every other level.
    masks
        It makes other levels idle, as lambda = 0 does the weights, so they do not count as tried beside it.
    stiff
        It slows first-order methods. Two such meet only on their own, so that a textbook one can finish.
    harsh
        Only a solver that is built for nearly singular data can pass, so it is tried on request.
    beside
        Levels that go with it where it is tried alone, to make it matter or to save time.
    """

    name: str
    dimension: str
    value: Any
    extreme: bool = False
    masks: bool = False
    stiff: bool = False
    harsh: bool = False
    beside: tuple[str, ...] = ()


LEVELS = (
    Level("one-series", "series", 1, masks=True),
    Level("2-series", "series", 2, extreme=True),
    Level("21-series", "series", 21),
    Level("67-series", "series", 67),
    Level("131-series", "series", 131, extreme=True, beside=("order-1", "hub")),
    Level("263-series", "series", 263, extreme=True, beside=("order-1", "hub")),
    Level("order-1", "order", 1),
    Level("order-3", "order", 3, extreme=True),
    Level("order-5", "order", 5),
    Level("order-13", "order", 13),
    Level("order-33", "order", 33, extreme=True),
    Level("order-170", "order", 170, extreme=True),
    Level("one-row", "rows", 1, extreme=True),
    Level("fewer-rows-than-unknowns", "rows", "wide", stiff=True),
    Level("as-many-rows-as-unknowns", "rows", "square", stiff=True),
    Level("5003-rows", "rows", 5003),
    Level("23001-rows", "rows", 23_001, extreme=True),
    Level("140001-rows", "rows", 140_001, extreme=True),
    Level("ill-conditioned", "dependence", "correlated", stiff=True),
    Level("persistent", "dependence", "persistent", stiff=True),
    Level("far-from-centred", "dependence", "offset", stiff=True),
    Level("opposed-series", "dependence", "opposed"),
    Level("nearly-duplicated-series", "dependence", "near twins", extreme=True),
    Level("hidden-factors", "dependence", "factors"),
    Level("rare-events", "dependence", "events"),
    Level("mean-of-20-sd", "dependence", "far offset", extreme=True),
    Level("explosive", "dependence", "explosive", extreme=True),
    Level("padded", "dependence", "padded", extreme=True),
    Level("orthogonal", "dependence", "orthogonal", extreme=True),
    Level("nearly-orthogonal", "dependence", "white", extreme=True, beside=("little-noise", "nearly-dense")),
    Level("duplicated-series", "oddity", "twin"),
    Level("zero-series", "oddity", "zero"),
    Level("constant-series", "oddity", "constant"),
    Level("outliers", "oddity", "outliers"),
    Level("exact-total", "oddity", "total", extreme=True),
    Level("mirrored-series", "oddity", "mirror", extreme=True),
    Level("decoy-series", "oddity", "decoy", extreme=True),
    Level("sinusoid", "oddity", "sinusoid", extreme=True, beside=("order-5",)),
    Level("trend", "oddity", "trend", extreme=True),
    Level("late-series", "oddity", "late", extreme=True, beside=("5003-rows",)),
    Level("zero-source", "oddity", "zero source", extreme=True),
    Level("zero-target", "oddity", "zero target", extreme=True),
    Level("hub", "graph", "hub"),
    Level("screening-fails", "graph", "hidden source", stiff=True),
    Level("near-the-threshold", "graph", "borderline"),
    Level("seasonal-lags", "profile", "seasonal"),
    Level("decaying-lags", "profile", "decaying", extreme=True, beside=("order-33", "5003-rows")),
    Level("last-lag-only", "profile", "last", extreme=True, beside=("order-13", "little-noise")),
    Level("little-noise", "noise", 0.03),
    Level("scale-1e-13", "scale", 1e-13, extreme=True),
    Level("tiny-scale", "scale", 1e-6),
    Level("huge-scale", "scale", 1e6),
    Level("scale-1e13", "scale", 1e13, extreme=True),
    Level("mixed-units", "unit_spread", 50.0, stiff=True),
    Level("units-1e3-apart", "unit_spread", 1e3, extreme=True),
    Level("units-1e8-apart", "unit_spread", 1e8, extreme=True),
    Level("units-1e15-apart", "unit_spread", 1e15, extreme=True),
    Level("tiny-coefficients", "target_unit", 1e-6),
    Level("coefficients-of-1e-10", "target_unit", 1e-10, extreme=True, beside=("orthogonal",)),
    Level("huge-coefficients", "target_unit", 1e5),
    Level("lambda-zero", "share", 0.0, masks=True, stiff=True),
    Level("lambda-1e-5", "share", 1e-5, extreme=True),
    Level("small-lambda", "share", 4e-3, stiff=True),
    Level("nearly-dense", "share", 0.02),
    Level("large-lambda", "share", 0.6),
    Level("below-lambda-max", "share", 0.97, masks=True),
    Level("at-lambda-max", "share", 1.0, extreme=True),
    Level("above-lambda-max", "share", 1.03, extreme=True),
    Level("far-above-lambda-max", "share", 100.0, masks=True),
    Level("almost-lasso", "l2_ratio", 1e-7, extreme=True, beside=("huge-coefficients",)),
    Level("elastic-net-0.1", "l2_ratio", 0.1),
    Level("elastic-net-0.7", "l2_ratio", 0.7),
    Level("almost-ridge", "l2_ratio", 1 - 1e-6, extreme=True, beside=("tiny-coefficients",)),
    Level("ridge", "l2_ratio", 1.0, masks=True),
    Level("equal-weights", "weights", "equal"),
    Level("uneven-weights", "weights", "uneven"),
    Level("cheap-own-lags", "weights", "own"),
    Level("weights-by-source", "weights", "by source"),
    Level("weights-by-target", "weights", "by target", extreme=True),
    Level("weights-300-apart", "weights", "spread", stiff=True),
    Level("weights-1e6-apart", "weights", "wide", extreme=True),
    Level("weights-1e12-apart", "weights", "vast", extreme=True),
    Level("mostly-tiny-weights", "weights", "two tiers", extreme=True),
    Level("symmetric-weights", "weights", "symmetric", extreme=True),
    Level("tiny-weights", "weights", "tiny", extreme=True),
    Level("huge-weights", "weights", "huge", extreme=True),
    Level("free-own-lags", "free", "own"),
    Level("free-edges", "free", "scattered"),
    Level("free-series", "free", "lines"),
    Level("a-few-free-edges", "free", "few", extreme=True),
    Level("all-free", "free", "all", extreme=True),
    Level("forbidden-own-lags", "forbidden", "own"),
    Level("forbidden-edges", "forbidden", "scattered"),
    Level("forbidden-series", "forbidden", "lines"),
    Level("a-few-forbidden-edges", "forbidden", "few"),
    Level("mostly-forbidden", "forbidden", "most", extreme=True),
    Level("only-neighbours", "forbidden", "beyond a band", extreme=True, beside=("67-series",)),
    Level("only-within-blocks", "forbidden", "across blocks", extreme=True, beside=("21-series",)),
    Level("only-downstream", "forbidden", "upper", extreme=True),
    Level("all-forbidden", "forbidden", "all", extreme=True),
    Level("mean-of-1e3-sd", "dependence", "remote offset", extreme=True, harsh=True, beside=("23001-rows",)),
    Level("mean-of-1e6-sd", "dependence", "vast offset", extreme=True, harsh=True),
    Level("smooth", "dependence", "smooth", extreme=True, harsh=True, beside=("order-13",)),
    Level("all-units-count", "unit_spread", 1e12, extreme=True, harsh=True),
    Level("fine-path", "path", "fine", extreme=True),
    Level("one-point-path", "path", "one point"),
    Level("unsorted-path", "path", "unsorted"),
    Level("dense-start", "start", "dense"),
    Level("opposite-start", "start", "opposite"),
    Level("start-at-the-minimiser", "start", "exact"),
)
