"""A profile as it lies on one machine: real paths, links, and what must be hidden."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields

from compartbench.mechanisms.template import Values


@dataclass(frozen=True)
class Layout:
    """Each field is a placeholder for a mechanism's file."""

    read: Sequence[str] = ()
    write: Sequence[str] = ()

    # For a mechanism of rules. These two are never mounted, and need not exist.
    rule_read: Sequence[str] = ()
    rule_write: Sequence[str] = ()
    browse: Sequence[str] = ()
    create_in: Sequence[str] = ()
    # Empty: whatever can be read.
    run: Sequence[str] = ()

    # For a mechanism of mounts, in the order in which to make them.
    # Whether it creates files in /tmp, which must then not lie in memory.
    spills: bool = False
    # Empty, and read-only in the end, so that a stray output fails and is not quietly lost.
    sealed_folders: Sequence[str] = ()
    # Writable, with the entries that are not granted hidden.
    shared_folders: Sequence[str] = ()
    empty_folders: Sequence[str] = ()
    links: Mapping[str, str] = field(default_factory=dict)
    # Read-only, if they exist.
    shown_files: Sequence[str] = ()
    hidden_files: Sequence[str] = ()
    hidden_folders: Sequence[str] = ()
    # For each folder in which entries are hidden, the names that are not. It is no placeholder.
    screens: Mapping[str, Sequence[str]] = field(default_factory=dict)

    # Numbers with commas between them. Empty: no allow list.
    calls: str = ""
    # The same, with what our own witness and probes need in order to report.
    harness_calls: str = ""

    def placeholders(self) -> Values:
        return {
            each.name: getattr(self, each.name) for each in fields(self) if each.name != "screens"
        }
