"""Writes a file so that it replaces the old one whole, or not at all."""

import os
import shutil
from pathlib import Path


def write_whole(path: Path, content: bytes, *, executable: bool = False) -> None:
    # A pipe or a device, such as /dev/stdout, has no old content and must stay what it is.
    if path.exists() and not path.is_file():
        path.write_bytes(content)
        return
    place = path.resolve()
    draft = place.with_name(f".{place.name[:100]}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if place.exists():
            shutil.copymode(place, draft)
        if executable:
            draft.chmod(draft.stat().st_mode | 0o111)
        draft.replace(place)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)
