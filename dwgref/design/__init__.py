"""The regression without its penalty: groups of regressors, their moments, residuals and least squares."""
