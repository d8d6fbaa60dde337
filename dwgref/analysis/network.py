"""The result of `fit`."""

import os
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dwgref.analysis import dynamics, storage
from dwgref.analysis.factors import Factors
from dwgref.analysis.model import Model, Result
from dwgref.analysis.summary import Facts, as_html, as_text, facts
from dwgref.graphs.graph import Graph
from dwgref.process.var import VARProcess
from dwgref.runtime.arrays import Floats
from dwgref.selection.choice import Selection
from dwgref.series.terms import describe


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
    _model: Model

    @classmethod
    def _assemble(cls, result: Result) -> "Network":
        filters = result.model.filters
        edges = filters.where(filters.sources != filters.targets)
        return cls(
            names=result.model.names,
            _sources=edges.sources,
            _targets=edges.targets,
            _strengths=np.linalg.norm(edges.values, axis=1),
            _scores=result.scores,
            selection=result.selection,
            not_identifiable=result.not_identifiable,
            notes=result.notes,
            _model=result.model,
        )

    @property
    def process(self) -> VARProcess:
        """The refit as a process in the data's units. It leaves out terms, steps, exog and hidden factors."""
        return self._model.process

    @property
    def order(self) -> int:
        """The number of lags in `coefs`. Long own lags can make it exceed ``selection.order``."""
        return self._model.filters.order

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
        return self._model.adjustments.describe(self.names)

    @property
    def factors(self) -> Factors:
        """The hidden drivers that the default rule found, if any."""
        return self._model.adjustments.factors

    @property
    def noise_cov(self) -> pd.DataFrame:
        """The covariance of the one-step errors."""
        return pd.DataFrame(self.process.noise_cov, self.names, self.names)

    @property
    def n_rows(self) -> int:
        """How many rows were predicted in the fit."""
        return self._model.n_rows

    @property
    def rows_used(self) -> pd.Series:
        """How many of those each series' equation used. A series with none is only a source."""
        return pd.Series(self._model.rows_used, self.names, name="rows", copy=True)

    @property
    def terms(self) -> list[str]:
        """The deterministic terms that were fitted besides a constant, in words."""
        return describe(self._model.terms)

    @property
    def recent(self) -> pd.DataFrame:
        """The last 200 rows of the data, after any `transform` but before the `adjustments`."""
        ending = self._model.ending
        return pd.DataFrame(ending.recent, ending.times[-len(ending.recent) :], self.names, copy=True)

    @property
    def spectral_radius(self) -> float:
        """The largest modulus among the refit's roots."""
        return self.process.spectral_radius

    @property
    def is_stable(self) -> bool:
        """Whether shocks to the refit die out."""
        return self.process.is_stable

    def summary(self, edges: int = 10) -> str:
        """What was fitted, how it was chosen, the certificate, and the `edges` best supported edges."""
        return as_text(self._facts(), self.edges, edges)

    def _repr_html_(self) -> str:
        return as_html(self._facts(), self.edges)

    def __str__(self) -> str:
        return self.summary()

    def _facts(self) -> Facts:
        return facts(self._model, self.selection, self.notes)

    def forecast(self, steps: int, exog: Any = None) -> pd.DataFrame:
        """Predict the `steps` rows after the last trial's end, on a continuation of its time index.

        The trend, cycles and hidden factors are carried forward. Values that are missing from the last rows
        are estimated from the model first. `exog` gives the future values of exogenous
        regressors, after any `transform`. A series with steps goes on from its last level, and one that the
        default rule fitted in logs comes back in the data's units, as a median.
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
        storage.write(
            path, Result(self._model, self._scores, self.selection, self.not_identifiable, self.notes)
        )


def load(path: str | os.PathLike[str]) -> Network:
    """Open a network written by :meth:`Network.save`. No code in the file is run."""
    return Network._assemble(storage.read(path))
