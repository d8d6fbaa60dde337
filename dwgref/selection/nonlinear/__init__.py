"""Widening the default rule's equations with smooth functions of the lags, and with products."""
