"""The package's own error and warning. Bad input is a plain `ValueError`."""


class SolverError(RuntimeError):
    """A solver could not produce an answer that may be relied on."""


class ConvergenceWarning(UserWarning):
    """A solver stopped before its duality gap reached the tolerance."""
