"""Runs build commands once each, and remembers what they made."""

import hashlib
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from compartbench.building.sources import files_for
from compartbench.targets.opened import OpenTarget

_HASH = 'for f; do [ -f "$f" ] || continue; sha256sum "$f" || sha256 -r "$f"; done'


@dataclass(frozen=True)
class Recipe:
    """Shell commands that make `product`, and what must be uploaded for them."""

    product: str
    commands: list[list[str]] = field(default_factory=list)
    sources: list[Path] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)

    @property
    def script(self) -> str:
        folder = shlex.quote(self.product.rpartition("/")[0])
        return " && ".join(["umask 022", f"mkdir -p {folder}", *map(shlex.join, self.commands)])


class Builder:
    """The one thing that stages share and change: the cache of what has been built."""

    def __init__(self, target: OpenTarget) -> None:
        self.target = target
        # For each product that was tried: None, or why it failed.
        self._problems: dict[str, str | None] = {}
        # By the path in the workspace or, for a user's binary, on the target.
        self._hashes: dict[str, str] = {}

    def has_tried(self, product: str) -> bool:
        return product in self._problems

    def problem(self, product: str) -> str | None:
        return self._problems[product]

    def note(self, product: str, problem: str | None = None) -> None:
        """For what is made in another way than by a recipe."""
        self._problems[product] = problem

    def make(self, recipes: Iterable[Recipe]) -> None:
        """Makes what has not been tried yet, in parallel."""
        new = list({r.product: r for r in recipes if not self.has_tried(r.product)}.values())
        if not new:
            return
        generated = {path: content for recipe in new for path, content in recipe.files.items()}
        files = files_for(source for recipe in new for source in recipe.sources) | generated
        scripts, lanes = [recipe.script for recipe in new], len(self.target.host.cores)
        results = self.target.workspace.build(files, scripts, lanes)
        for recipe, result in zip(new, results, strict=True):
            step = result.failed_step
            self.note(recipe.product, f"cannot be built: {step.complaint}" if step else None)

    def hash_content(self, name: str, content: bytes) -> None:
        self._hashes[name] = hashlib.sha256(content).hexdigest()

    def hash_files(self, patterns: str) -> None:
        """`patterns` is shell text."""
        (result,) = self.target.workspace.run_scripts([f"set -- {patterns}; {_HASH}"])
        for line in result.stdout.splitlines():
            value, _, path = line.partition(" ")
            self._hashes[path.strip().removeprefix(f"{self.target.root}/")] = value.lstrip("\\")

    def all_hashes(self) -> dict[str, str]:
        """Call it once, after all builds, since it takes a trip to the target."""
        programs = [shlex.quote(each) for each in self._problems if not each.endswith(".o")]
        self.hash_files(" ".join([*programs, "bin/*/*/*.so"]))
        return dict(self._hashes)
