"""The result of `fit`."""

import os
from collections.abc import Hashable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from dwgref.analysis import dynamics, storage
from dwgref.analysis.factors import Factors
from dwgref.analysis.model import Model, Result
from dwgref.analysis.shapes import shape_of
from dwgref.analysis.summary import Facts, as_html, as_text, facts, terms_of
from dwgref.graphs.graph import Graph
from dwgref.inference.within_step import WithinStep, within_step
from dwgref.process.var import VARProcess
from dwgref.runtime.arguments import number_in, position_of
from dwgref.runtime.arrays import Floats, Ints
from dwgref.selection.choice import Selection


@dataclass(frozen=True, eq=False, repr=False)
class Network(Graph):
    """A Granger-causal graph, and the autoregression refitted on it.

    Attributes
    ----------
    names
        The series.
    selection
        How the graph and the order were chosen, with the certificate.
    not_identifiable
        Groups of series that are exact multiples or combinations of each other.
    notes
        What was left out, filled, sorted or otherwise done to the data.
    """

    selection: Selection
    not_identifiable: list[list[Hashable]]
    notes: list[str]
    _probabilities: Floats | None  # [target, source]
    _results: dict[str, Result]  # one, unless the fit was joint

    @classmethod
    def _assemble(cls, results: dict[str, Result], notes: list[str]) -> "Network":
        first, *others = results.values()
        n, edges = len(first.model.names), [_edges_of(result.model) for result in results.values()]
        pairs, places = np.unique(np.concatenate([pairs for pairs, _ in edges]), return_inverse=True)
        squares = np.bincount(places, np.concatenate([strengths**2 for _, strengths in edges]), len(pairs))
        groups = [group for result in results.values() for group in result.not_identifiable]
        chances = [result.probabilities for result in results.values() if result.probabilities is not None]
        return cls(
            names=first.model.names,
            _sources=pairs % n,
            _targets=pairs // n,
            _strengths=np.sqrt(squares / len(results)),
            _scores=reduce(np.maximum, [other.scores for other in others], first.scores),
            selection=first.selection,
            not_identifiable=[group for at, group in enumerate(groups) if group not in groups[:at]],
            notes=notes,
            _probabilities=reduce(np.maximum, chances) if chances else None,
            _results=results,
        )

    @property
    def data_sets(self) -> dict[str, "Network"]:
        """After a joint fit, each data set's own network on the shared graph, by name. Otherwise it is empty.

        Coefficients, forecasts and responses belong to those. An edge's strength in the joint network is the
        root mean square of theirs.
        """
        return {name: Network._assemble({"": one}, one.notes) for name, one in self._results.items() if name}

    @property
    def probabilities(self) -> pd.DataFrame:
        """The chance that each pair is an edge, laid out like `scores`.

        It assumes that the model holds, and that the edges are alike in how strong they tend to be.
        :doc:`/theory/inference` gives the method.
        """
        if self._probabilities is None:
            raise ValueError("This network was saved in a format without probabilities. Fit it again.")
        return self._labelled(self._probabilities.T.astype(float))

    @property
    def _models(self) -> list[Model]:
        return [result.model for result in self._results.values()]

    @property
    def _model(self) -> Model:
        if len(self._results) > 1:
            raise ValueError(
                "Each data set of a joint network has its own coefficients. Ask one of them, as in "
                f"network.data_sets[{next(iter(self._results))!r}]."
            )
        return self._models[0]

    def _details(self) -> dict[str, Any]:
        model, details = self._models[0], dict[str, Any]()
        if self._probabilities is not None:
            details["probability"] = self._probabilities[self._targets, self._sources].astype(float)
        if model.nonlinearity:
            details["linear"] = model.nonlinearity.strengths[self._targets, self._sources] == 0
        if self.selection.chooses_lags:
            used = model.filters.values[model.filters.sources != model.filters.targets] != 0
            details["order"] = (used * np.arange(1, self.order + 1)).max(axis=1, initial=0)
        return details

    @property
    def process(self) -> VARProcess:
        """The refit as a process in the data's units. It leaves out terms, steps, exog and hidden factors.

        A network with nonlinear effects has none, and so no `coefs`, stability or responses.
        """
        return self._model.process

    @property
    def is_linear(self) -> bool:
        """Whether every effect is linear, those of own lags included."""
        return self._models[0].curves is None

    @property
    def order(self) -> int:
        """The number of lags in `coefs`. Long own lags can make it exceed ``selection.order``."""
        return self._models[0].filters.order

    @property
    def coefs(self) -> Floats:
        """The refit in the data's units. ``coefs[l, i, j]`` is the effect of j on i at lag l + 1.

        For a series that was fitted in logs, that is the effect at its geometric mean.
        """
        return self.process.coefs.copy()

    @property
    def exog_coefs(self) -> pd.DataFrame:
        """Each exogenous regressor's effect on each series at the same step, in the data's units."""
        model = self._model
        effects = model.drive[len(model.levels) :] * model.scale / model.exog_scale[:, None]
        return pd.DataFrame(effects, model.exog_names, self.names)

    @property
    def lagged_exog_coefs(self) -> pd.DataFrame:
        """Like `exog_coefs`, with a row for each lag and regressor. Only the default rule fits these."""
        model = self._model
        effects = model.lagged_drive * model.scale / model.exog_scale[:, None]
        regressors = pd.Index(model.exog_names, tupleize_cols=False)
        rows = pd.MultiIndex.from_product([range(1, len(effects) + 1), regressors], names=["lag", "exog"])
        return pd.DataFrame(effects.reshape(-1, len(self.names)), rows, self.names)

    @property
    def adjustments(self) -> list[str]:
        """What the default rule adjusted for, in words."""
        return self._models[0].adjustments.describe(self.names)

    @property
    def factors(self) -> Factors:
        """The hidden drivers that the default rule found, if any."""
        return self._model.adjustments.factors

    @property
    def noise_cov(self) -> pd.DataFrame:
        """The covariance of the one-step errors."""
        n = len(self.names)
        return pd.DataFrame(self._model.joint_process.noise_cov[:n, :n], self.names, self.names)

    @property
    def n_rows(self) -> int:
        """How many rows were predicted in the fit."""
        return sum(model.n_rows for model in self._models)

    @property
    def rows_used(self) -> pd.Series:
        """How many of those each series' equation used. A series with none is only a source."""
        return pd.Series(np.sum([model.rows_used for model in self._models], axis=0), self.names, name="rows")

    @property
    def terms(self) -> list[str]:
        """The deterministic terms that were fitted besides a constant, in words."""
        return terms_of(self._models)

    @property
    def recent(self) -> pd.DataFrame:
        """The last 200 rows of the data, after any `transform` but before the `adjustments`."""
        ending = self._model.ending
        return pd.DataFrame(ending.recent, ending.times[-len(ending.recent) :], self.names, copy=True)

    @property
    def spectral_radius(self) -> float:
        """The largest modulus among the refit's roots."""
        return max(model.process.spectral_radius for model in self._models)

    @property
    def is_stable(self) -> bool:
        """Whether shocks to the refit die out."""
        return all(model.process.is_stable for model in self._models)

    def shape(self, source: Hashable, target: Hashable) -> pd.DataFrame:
        """What each lag of `source` adds to `target`, after ``fit(..., nonlinear=True)``.

        The index runs through the source's usual values, in the data's units. The effect is relative to the
        source's mean, with all else at its mean. There is a column for each `lag`, and for each product two
        more, `given` the other series one standard deviation below and above its mean. A series' own lags
        have a shape too.
        """
        return shape_of(self._model, position_of(source, self.names), position_of(target, self.names))

    def within_step(self, fdr: float = 0.05) -> WithinStep:
        """The undirected graph of the series that move together within a step, given the past and the rest.

        It holds the partial correlations of the last 50,000 one-step errors, net of any hidden factors.
        `fdr` is the share of false edges that it aims at.
        """
        model, fdr = self._model, number_in("fdr", fdr, 0, 1, closed=False)
        n_taken = int(np.count_nonzero(model.filters.values)) // len(self.names) + len(model.drive)
        return within_step(self.names, model.noise.residuals, n_taken, model.factor_state.effects, fdr)

    def summary(self, edges: int = 10) -> str:
        """What was fitted, how it was chosen, the certificate, and the `edges` best supported edges."""
        return as_text(self._facts(), self.edges, edges)

    def _repr_html_(self) -> str:
        return as_html(self._facts(), self.edges)

    def __str__(self) -> str:
        return self.summary()

    def _facts(self) -> Facts:
        return facts(self._models, self.selection, self.edges, self.notes)

    def forecast(self, steps: int, exog: Any = None) -> pd.DataFrame:
        """Predict the `steps` rows after the last trial's end, on a continuation of its time index.

        The trend, cycles and hidden factors are carried forward. Values that are missing from the last rows
        are estimated from the model first. `exog` gives the future values of exogenous
        regressors, after any `transform`. A series with steps goes on from its last level, and one that the
        default rule fitted in logs comes back in the data's units, as a median. A network with nonlinear
        effects predicts one step only.
        """
        return dynamics.forecast(self._model, steps, exog)

    def forecast_interval(
        self, steps: int, level: float = 0.95, exog: Any = None
    ) -> dynamics.ForecastInterval:
        """The forecast with `lower` and `upper` bounds, which leave out the error in the coefficients."""
        return dynamics.forecast_interval(self._model, steps, level, exog)

    def impulse_response(self, steps: int = 10, *, orthogonal: bool = False) -> pd.DataFrame:
        """The :meth:`~dwgref.VARProcess.impulse_response` of the `process`."""
        return self.process.impulse_response(steps, orthogonal=orthogonal)

    def variance_decomposition(self, steps: int = 10) -> pd.DataFrame:
        """The :meth:`~dwgref.VARProcess.variance_decomposition` of the `process`."""
        return self.process.variance_decomposition(steps)

    def whiteness(self, lags: int | None = None, level: float = 0.05) -> dynamics.Whiteness:
        """Check the last 50,000 residuals for autocorrelation, by default to 8 lags past the order."""
        return dynamics.whiteness(self._model, lags, level)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole result to one file, which replaces `path` only once it is complete.

        A file that is replaced keeps its permissions, and a symbolic link is written through.
        The file holds the residuals and the last rows of the data, so share it as you would the data.
        """
        storage.write(path, self._results, self.notes)


def _edges_of(model: Model) -> tuple[Ints, Floats]:
    """Each edge's place in a flattened [target, source] matrix, and its strength."""
    edges = model.filters.where(model.filters.sources != model.filters.targets)
    strengths = np.linalg.norm(edges.values, axis=1)
    if model.nonlinearity:
        of_curves = model.nonlinearity.strengths[edges.targets, edges.sources]
        strengths = np.where(of_curves > 0, of_curves, strengths)
    return edges.targets * len(model.names) + edges.sources, strengths


def load(path: str | os.PathLike[str]) -> Network:
    """Open a network written by :meth:`Network.save`. No code in the file is run."""
    return Network._assemble(*storage.read(path))
