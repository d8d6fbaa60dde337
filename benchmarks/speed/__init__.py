"""How fast dwgref is, as ratios within one run."""
