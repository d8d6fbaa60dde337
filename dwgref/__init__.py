"""Which time series drives which: Granger-causal networks from a sparse vector autoregression.

Start with :func:`fit`. Names load on first use, so importing the package costs nothing.
"""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
