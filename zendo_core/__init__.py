"""Zendo's scenes, rules, catalogs, version spaces and game, on compiled kernels.

The public API is listed in `__init__.pyi`. Each name is imported when first used, so that
importing this package does not load Numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
