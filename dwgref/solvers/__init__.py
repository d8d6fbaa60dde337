"""Solvers of the DWGLASSO problem. Each is a plain function that returns a `Solution`."""
