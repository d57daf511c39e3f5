"""Measures what an isolation mechanism costs and what it really stops."""

from importlib import import_module
from typing import TYPE_CHECKING

from compartbench.errors import CompartbenchError, InputError, MeasurementError
from compartbench.version import __version__ as __version__

__all__ = [
    "CompartbenchError",
    "InputError",
    "MeasurementError",
    "load",
    "load_capabilities",
    "load_decision",
    "load_probes",
    "load_summary",
    "run",
]

if TYPE_CHECKING:
    from compartbench.api import (
        load,
        load_capabilities,
        load_decision,
        load_probes,
        load_summary,
        run,
    )
else:

    def __getattr__(name):
        # The API needs polars and scipy, which the command line's start must not wait for.
        if name in __all__:
            return getattr(import_module("compartbench.api"), name)
        raise AttributeError(f"module 'compartbench' has no attribute '{name}'")

    def __dir__():
        return sorted({*globals(), *__all__})
