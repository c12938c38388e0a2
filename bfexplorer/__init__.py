"""May these genes be analysed together? Bayes factors for phylogenetic combinability."""

import lazy_loader

# The public names are listed in __init__.pyi, and load on first use so that `--help` stays instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
