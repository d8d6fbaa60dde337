"""The problems that a solver is given."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from dwgref.conformance.case import Case
from dwgref.conformance.drawing import draw
from dwgref.conformance.families import Families
from dwgref.conformance.options import FEATURES, MODES, Terms
from dwgref.conformance.recipe import LEVELS, Level, Recipe
from dwgref.penalties.names import PENALTIES
from dwgref.runtime.arguments import as_list, flag, position_of, whole_number

_MOST_FRESH = 100_000
_MODE_OF = {"path": "path", "start": "warm-start"}  # the dimensions that only one mode has


class Catalogue(Mapping[str, Case]):
    """The problems by name, small ones first. Each is drawn when it is asked for.

    Parameters
    ----------
    mode
        ``"single"``, ``"path"`` or ``"warm-start"``.
    unsupported
        Features that the solver lacks. The combinations are then made without them, so that nothing
        else goes untried.
    seed
        Another seed gives other data, and other combinations.
    fresh
        How many problems to add, with levels and sizes drawn at random.
    harsh
        Whether to add problems whose condition number is beyond a textbook first-order method.
    penalty
        ``"dwglasso"``, ``"lasso"``, ``"sparse-group"``, ``"hierarchical"``, ``"joint"`` or ``"low-rank"``.
        Its parameters differ from problem to problem, and are those of ``problem.penalty``.

    Examples
    --------
    >>> case = Catalogue()["forbidden-edges"]
    >>> case.truth.shape, sorted(case.features)
    ((2, 5, 5), ['forbidden', 'lags'])
    """

    def __init__(
        self,
        mode: str = "single",
        unsupported: str | Iterable[str] = (),
        seed: int = 0,
        fresh: int = 0,
        harsh: bool = False,
        penalty: str = "dwglasso",
    ) -> None:
        mode = MODES[position_of(mode, MODES, "mode")]
        seed, fresh = whole_number("seed", seed, 0), whole_number("fresh", fresh, 0)
        if fresh > _MOST_FRESH:
            raise ValueError(f"fresh must be at most {_MOST_FRESH:,}, not {fresh:,}.")
        penalty = list(PENALTIES)[position_of(penalty, PENALTIES, "penalty")]
        self.terms = Terms(mode, _feature_names(unsupported), seed, fresh, flag("harsh", harsh), penalty)
        self._plain = Recipe(order=1 if "lags" in self.terms.unsupported else 2, penalty=penalty, seed=seed)

    def __getitem__(self, name: str) -> Case:
        return draw(name, self.recipes[name], self.terms.mode)

    def __contains__(self, name: object) -> bool:
        return name in self.recipes

    def __iter__(self) -> Iterator[str]:
        return iter(self.recipes)

    def __len__(self) -> int:
        return len(self.recipes)

    @cached_property
    def recipes(self) -> dict[str, Recipe]:
        mode, unsupported = self.terms.mode, self.terms.unsupported
        levels = [level for level in LEVELS if _MODE_OF.get(level.dimension, mode) == mode]
        levels = [level for level in levels if self.terms.harsh or not level.harsh]
        families = Families(
            self._plain, list(filter(self._supports, levels)), large="large" not in unsupported
        )
        named = {"well-conditioned": self._plain} | {
            level.name: self._plain.trying(level) for level in levels
        }
        named |= families.observed() | families.revisited() | families.extremes() | families.screening()
        named |= families.grid() | families.pairs() | families.fresh(self.terms.fresh)
        return dict(sorted(named.items(), key=lambda item: item[1].work if item[1].large else 0))

    def _supports(self, level: Level) -> bool:
        unsupported = self.terms.unsupported
        if not unsupported:
            return True
        return draw(level.name, self._plain.trying(level), self.terms.mode).features.isdisjoint(unsupported)


def _feature_names(features: str | Iterable[str]) -> tuple[str, ...]:
    """Checked names, from a collection or from text with commas."""
    words = [word.strip() for text in as_list(features) for word in str(text).split(",") if word.strip()]
    positions = {position_of(word, FEATURES, "feature") for word in words}
    return tuple(list(FEATURES)[position] for position in sorted(positions))
