"""Which words drove a text classifier's decision, and which explanation can be trusted.

The names in __init__.pyi are the public interface. They load on first use, so importing whyword is instant.
"""

import lazy_loader

__version__ = "0.4.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
