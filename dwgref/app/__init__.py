"""What people touch: the command line, the plots and the example data."""

import lazy_loader

__getattr__ = lazy_loader.attach(__name__, ["datasets", "plots"])[0]
