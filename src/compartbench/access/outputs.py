"""Only what exists can be granted. So a missing output is made empty, and removed if unused."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from compartbench.access.model import Profile
from compartbench.access.paths import ancestors
from compartbench.errors import InputError
from compartbench.scratch import at_our_end

# This date shows that a file is unused, and keeps `make` from taking it for up to date.
_LONG_AGO = 86400
_REMOVE_UNUSED = f"""
for each; do
  if [ -d "$each" ]; then rmdir -- "$each"
  elif [ ! -s "$each" ] && [ "$(stat -c %Y -- "$each")" = {_LONG_AGO} ]; then rm -- "$each"
  fi
done"""


def _make(path: str) -> None:
    if path.endswith("/"):
        Path(path).mkdir(parents=True)
        return
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).touch(exist_ok=False)
    os.utime(path, (_LONG_AGO, _LONG_AGO))


@contextmanager
def outputs_in_place(profile: Profile) -> Iterator[None]:
    needed = {each for path in profile.outputs for each in (path, *ancestors(path))}
    innermost_first = sorted((each for each in needed if not os.path.lexists(each)), reverse=True)
    if not innermost_first:
        yield
        return
    with at_our_end(_REMOVE_UNUSED, *innermost_first):
        for path in profile.outputs:
            try:
                if not os.path.lexists(path):
                    _make(path)
            except OSError as error:
                raise InputError(f"write: cannot make {path}: {error.strerror}") from None
        yield
