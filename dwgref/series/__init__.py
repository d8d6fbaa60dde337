"""Time series as the estimators need them: trials, lag windows and deterministic terms."""
