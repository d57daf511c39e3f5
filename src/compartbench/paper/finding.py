"""Which layout a report follows."""

from collections.abc import Sequence
from pathlib import Path

from compartbench.errors import InputError
from compartbench.paper.layout import load_layout
from compartbench.results.model import Manifest
from compartbench.study.model import LAYOUTS


def imported_kinds(manifest: Manifest, mechanism: str | None = None) -> set[str]:
    files = manifest.study.get("files", []) if manifest.provenance == "imported" else []
    return {file["kind"] for file in files if mechanism in (None, file["label"])}


def _layout_of(manifest: Manifest) -> str | None:
    if named := manifest.study.get("layout"):
        return str(named)
    if kinds := imported_kinds(manifest):
        own = (n for n, path in LAYOUTS.built_in().items() if kinds & {*load_layout(path).imports})
        return next(own, None)
    # Runs that are older than layouts name their study only in their command line.
    return next((word for word in manifest.repeat.split()[:3] if word in LAYOUTS.built_in()), None)


def find_layout(manifests: Sequence[Manifest], given: str | None) -> Path:
    if given:
        return LAYOUTS.find(given)
    names = list(dict.fromkeys(filter(None, map(_layout_of, manifests))))
    if len(names) > 1:
        raise InputError(f"these runs follow {' and '.join(names)}: choose one with --layout")
    if not names:
        raise InputError(
            "--paper needs a run of a study that has a layout, or --layout with a file or one of: "
            + ", ".join(LAYOUTS.built_in())
        )
    try:
        return LAYOUTS.find(names[0])
    except InputError as error:
        raise InputError(f"{error}. Give the layout's new place with --layout") from None
