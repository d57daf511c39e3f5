"""Builds the small sandboxes in walls/."""

import subprocess
from pathlib import Path


def preloaded(name, folder):
    """The variable that puts the sandbox around a program."""
    source, library = Path(__file__).parent / "walls" / f"{name}.c", folder / f"{name}.so"
    flags = ["-shared", "-fPIC", "-U_FORTIFY_SOURCE", "-Wall", "-Wextra", "-Werror"]
    subprocess.run(["cc", *flags, "-o", library, source, "-ldl"], check=True)
    library.chmod(0o755)
    return f"LD_PRELOAD={library}"
