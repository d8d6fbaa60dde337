"""Classical company for the sparse estimator: OLS tests, Geweke's measures and baseline estimators."""

import lazy_loader

__getattr__ = lazy_loader.attach(__name__, ["baselines"])[0]
