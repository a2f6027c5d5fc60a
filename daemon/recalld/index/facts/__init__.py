"""Each module here defines one `FACT`, and is found by its presence."""

from importlib import import_module
from pkgutil import iter_modules

from recalld.index.fact import Fact

FACTS: list[Fact] = [import_module(f"{__name__}.{m.name}").FACT for m in iter_modules(__path__)]
