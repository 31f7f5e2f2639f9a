"""A benchmark for methods that find gene-gene interactions."""

import lazy_loader

__version__ = "0.2.0.dev0"

# The exports are listed in __init__.pyi. Each is imported on first use, which keeps `--help` fast.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
