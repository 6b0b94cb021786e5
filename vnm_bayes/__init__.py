"""Learn a person's utility for money from noisy choices, and turn it into a portfolio."""

import lazy_loader

# The names are in __init__.pyi. Each loads on first use, so the command line starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.3.0"
