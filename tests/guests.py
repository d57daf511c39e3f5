"""What the tests that boot a Debian guest share."""

import os
import sys
from pathlib import Path

from support import need

from compartbench.targets.qemu.image import TO_BUILD
from compartbench.targets.qemu.stock import ARCHITECTURES

HAS_KEYS = sys.platform == "linux" and "ospke" in Path("/proc/cpuinfo").read_text().split()


def shared_cache(tmp_path_factory, architecture):
    """The variable for a cache that starts empty, and that all workers of a session share."""
    need(*TO_BUILD, *ARCHITECTURES[architecture].to_run)
    own = tmp_path_factory.getbasetemp()
    session = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    return {"XDG_CACHE_HOME": str(session / "guest cache")}
