"""Errors that reach the user as one message, with an exit status."""

from collections.abc import Iterable
from difflib import get_close_matches


class CompartbenchError(Exception):
    exit_status = 1


class InputError(CompartbenchError):
    """Bad usage, or a bad file."""

    exit_status = 2


class MeasurementError(CompartbenchError):
    """The input was fine, but the measurement could not be made."""


class DiskFullError(MeasurementError):
    def __init__(self, temporary_folder: object) -> None:
        super().__init__(f"{temporary_folder} is full. Make room, or set TMPDIR.")


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """The message for a mistyped name, with the nearest known one."""
    names = sorted(known)
    nearest = get_close_matches(name[:200].lower(), names, n=1, cutoff=0.5)
    hint = f"Did you mean '{nearest[0]}'?" if nearest else f"Known: {', '.join(names) or 'none'}."
    return f"unknown {kind} '{name[:200]}'. {hint}"
