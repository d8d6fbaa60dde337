"""Classical company for the sparse estimator: least-squares tests, criteria and Geweke's measures."""
