"""Puts ccache, where it is installed, in front of the compilers for one test session."""

import os
import shlex
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

COMPILERS = ("cc", "clang", "aarch64-linux-gnu-gcc", "x86_64-linux-gnu-gcc")
_PREFIX = "/tmp/compilers-"


def caching_folders():
    """The part of PATH that holds the caching compilers."""
    return [folder for folder in os.get_exec_path() if folder.startswith(_PREFIX)]


def path_without_cache():
    return ":".join(folder for folder in os.get_exec_path() if folder not in caching_folders())


@contextmanager
def compiler_cache():
    body = Path(__file__).with_name("caching_compiler.sh").read_text()
    ccache, bash = shutil.which("ccache"), shutil.which("bash")
    # Some tests build as ordinary users. Each user gets a cache of their own in there.
    with tempfile.TemporaryDirectory(prefix=_PREFIX) as name:
        programs, cache = Path(name, "bin"), Path(name, "cache")
        for folder, mode in ((Path(name), 0o755), (programs, 0o755), (cache, 0o1777)):
            folder.mkdir(exist_ok=True)
            folder.chmod(mode)
        for compiler in COMPILERS:
            if ccache and bash and (real := shutil.which(compiler)):
                values = {"real": real, "ccache": ccache, "cache": str(cache)}
                head = " ".join(f"{key}={shlex.quote(value)}" for key, value in values.items())
                (programs / compiler).write_text(f"#!{bash}\n{head}\n{body}")
                (programs / compiler).chmod(0o755)
        with mock.patch.dict(os.environ, PATH=f"{programs}:{os.environ['PATH']}"):
            yield
