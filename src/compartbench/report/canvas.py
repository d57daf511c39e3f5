"""The style that all figures share, and their conversion to bytes."""

import io
import warnings
from collections.abc import Sequence

import matplotlib
from matplotlib.figure import Figure as Canvas

from compartbench.report.document import Figure

# Okabe and Ito's colour-blind-safe palette, without its pale yellow. Markers tell repeats apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
MARKERS = "osD^vP*X<>h"
GREY = "#777777"
WIDTH = 9.0
_STYLE = {
    # A name with dollar signs in it stays text.
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "svg.hashsalt": "compartbench",
    "pdf.fonttype": 42,
}


def new_canvas(height: float, width: float = WIDTH) -> Canvas:
    return Canvas(figsize=(width, height), layout="constrained")


def looks(names: Sequence[str]) -> dict[str, tuple[str, str]]:
    """A colour and a marker for each name."""
    return {
        name: (COLOURS[index % len(COLOURS)], MARKERS[index % len(MARKERS)])
        for index, name in enumerate(names)
    }


def as_label(text: str) -> str:
    """matplotlib leaves out of a legend whatever starts with an underscore."""
    return f"\N{ZERO WIDTH SPACE}{text}" if text.startswith("_") else text


def render(figure: Figure, kind: str) -> bytes:
    """`kind` is svg, pdf or png."""
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
    buffer = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.draw().savefig(buffer, format=kind, metadata=undated, dpi=130)
    return buffer.getvalue()
