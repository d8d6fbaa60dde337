"""The package's own error and warning. Bad input is a plain `ValueError`."""

import inspect
import warnings


class SolverError(RuntimeError):
    """A solver could not produce an answer that may be relied on."""


class ConvergenceWarning(UserWarning):
    """A solver stopped before its duality gap reached the tolerance."""


def warn(warning: Warning) -> None:
    """Warn at the line that called into the package, however deep the cause was found."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("dwgref."):
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)
