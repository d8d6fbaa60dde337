"""Hidden factors behind a sparse autoregression: their model, their courses, and how both are estimated."""
