"""The catalogue on the solver that --solver names, or else on the example."""


def test_conforms(your_solver, dwgref_verify):
    """Its objective is as near the minimum as it claims, and its forbidden groups are zero."""
    dwgref_verify(your_solver)
