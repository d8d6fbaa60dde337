"""Checking any solver against problems whose minimisers are known. Start with :func:`dwgref.verify`."""

import lazy_loader

# pytest loads the plugin in every run on the machine, so this package must cost nothing to import.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
