"""Is the mathematics right? And is your solver? See docs/howto/validate-a-solver.md."""
