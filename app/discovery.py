"""Module discovery for packages in which each module is a plug-in, such as views and commands."""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType


def import_submodules(package: str) -> dict[str, ModuleType]:
    """Import every module of a package, in alphabetical order."""
    return {
        module_info.name: import_module(f"{package}.{module_info.name}")
        for module_info in iter_modules(import_module(package).__path__)
    }
