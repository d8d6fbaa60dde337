"""The simulations of Kinnear's thesis and Songsiri's poster. `docs/experiments.md` has the verdicts."""
