"""Time series as the estimators need them: trials, gaps, deterministic terms and units."""
