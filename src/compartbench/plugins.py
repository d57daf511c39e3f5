"""Extension points: a package whose public modules are found by name."""

import importlib
import pkgutil
from types import ModuleType

from compartbench.errors import InputError, unknown


def names_in(package: str) -> list[str]:
    found = pkgutil.iter_modules(importlib.import_module(package).__path__)
    return [each.name.replace("_", "-") for each in found if not each.name.startswith("_")]


def module_in(package: str, name: str, what: str) -> ModuleType:
    if name not in names_in(package):
        raise InputError(unknown(what, name, names_in(package)))
    return importlib.import_module(f"{package}.{name.replace('-', '_')}")


def modules_in(package: str) -> list[ModuleType]:
    return [module_in(package, name, "module") for name in names_in(package)]
