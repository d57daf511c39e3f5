"""The caller's environment, without what we set for ourselves."""

import os
import sys
from pathlib import Path

# Spelled as nobody would, so that it is told from the caller's own setting.
ONE_BLAS_THREAD = ("OPENBLAS_NUM_THREADS", "01")


def callers_environment() -> dict[str, str]:
    return dict(pair for pair in os.environ.items() if pair != ONE_BLAS_THREAD)


def python_path() -> str:
    """For a script that needs our own dependencies, wherever this Python found them."""
    return os.pathsep.join(str(Path(folder).absolute()) for folder in sys.path)
