"""Each module here is one ranking signal, and is found by its presence.

It has a `WEIGHT`, and `measure(inquiry, candidate)`, which is usually between 0 and 1.
A turn's relevance is the sum of the products. `bench/quality.py` shows what each one adds.
They run in the order of their names, each over all candidates, so one may read an earlier one.
"""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

SIGNALS: dict[str, ModuleType] = {
    module.name: import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)
}
