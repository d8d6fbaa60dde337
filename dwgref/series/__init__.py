"""Tables of time series: reading them, their time axis, lag windows and deterministic terms."""
