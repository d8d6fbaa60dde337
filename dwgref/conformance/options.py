"""The words in which an author states what a solver does. The command and the plugin read them at start."""

from dataclasses import dataclass

DEFAULT_ACCURACY = 1e-6
FINEST_ACCURACY = 1e-9  # beyond this, the minimisers' own error would decide the verdict
COARSEST_ACCURACY = 1e-2

DEFAULT_TIMEOUT = 60.0
LARGE_TIMEOUT_FACTOR = 5

MODES = ("single", "path", "warm-start")

FEATURES = {
    "lags": "an order above 1",
    "elastic-net": "l2_ratio above 0",
    "ridge": "l2_ratio = 1",
    "weights": "weights other than 0, 1 and infinity",
    "free": "groups of weight 0",
    "forbidden": "groups of infinite weight",
    "zero-lambda": "lambda = 0",
    "zero-series": "a series that is zero throughout",
    "singular": "a singular Z'Z",
    "ill-conditioned": "an invertible Z'Z with a condition number above 100",
    "extreme-scale": "Z, Y or their ratio of a size beyond 1e-4 or 1e4",
    "large": "over 3,000 coefficients, or over 300,000 values in Z",
    "unsorted-path": "lambdas that do not decrease",
}


@dataclass(frozen=True)
class Terms:
    """What a set of problems was made from: the arguments of its `Catalogue`."""

    mode: str = "single"
    unsupported: tuple[str, ...] = ()
    seed: int = 0
    fresh: int = 0
    harsh: bool = False
    penalty: str = "dwglasso"
