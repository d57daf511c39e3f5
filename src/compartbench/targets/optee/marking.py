"""Puts marks into OP-TEE's source, which time the steps of creating and writing a stored object."""

import re
import shutil
from pathlib import Path

from compartbench.errors import InputError
from compartbench.targets.workspace import NATIVE

STORAGE_SOURCE = "core/tee/tee_ree_fs.c"
_HEADERS = ("marks.h", "marks_core.h")
_INCLUDE = '#include "marks_core.h"\n'
# For each function, what it calls and the step of marks.h that this is. Calls are found by name,
# so unlike a patch this outlasts changes to their arguments and surroundings.
_STEPS = {
    "ree_fs_create": {
        "mutex_lock": "CB_CREATE_LOCK",
        "get_dirh": "CB_CREATE_DIRECTORY",
        "tee_fs_dirfile_get_tmp": "CB_CREATE_NUMBER",
        "ree_fs_open_primitive": "CB_CREATE_OPEN",
        "ree_fs_write_primitive": "CB_CREATE_DATA",
        "tee_fs_htree_sync_to_storage": "CB_CREATE_SYNC",
        "set_name": "CB_CREATE_NAME",
    },
    "ree_fs_write": {
        "mutex_lock": "CB_WRITE_LOCK",
        "get_dirh": "CB_WRITE_DIRECTORY",
        "ree_fs_write_primitive": "CB_WRITE_DATA",
        "tee_fs_htree_sync_to_storage": "CB_WRITE_SYNC",
        "tee_fs_dirfile_update_hash": "CB_WRITE_HASH",
        "commit_dirh_writes": "CB_WRITE_COMMIT",
    },
}


def _marked(text: str, path: Path) -> str:
    first = len(text)
    for function, steps in _STEPS.items():
        found = re.search(rf"^static TEE_Result {function}\(.*?^}}", text, re.MULTILINE | re.DOTALL)
        if not found:
            raise InputError(f"{path}: it does not define {function}, so it cannot be marked")
        body = found[0]
        for callee, step in steps.items():
            body, count = re.subn(rf"\b{callee}\(", f"CB_TIMED({step}, {callee}, ", body)
            if not count:
                raise InputError(f"{path}: {function} does not call {callee} in this version")
        text = text[: found.start()] + body + text[found.end() :]
        first = min(first, found.start())
    return text[:first] + _INCLUDE + text[first:]


def add_marks(source: Path) -> None:
    """`source` is a tree of optee_os. One that is marked already stays as it is."""
    path = source / STORAGE_SOURCE
    try:
        text = path.read_text(errors="surrogateescape")
        marked = text if _INCLUDE in text else _marked(text, path)
        for name in _HEADERS:
            shutil.copyfile(NATIVE / "optee" / name, path.with_name(name))
        path.write_text(marked, errors="surrogateescape")
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}. Is this OP-TEE's source?") from None
