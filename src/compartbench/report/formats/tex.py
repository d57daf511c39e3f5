"""LaTeX: a whole document and, beside it, the numbers, tables and figures for a paper."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from compartbench.analysis.error_table import Comparisons
from compartbench.analysis.model import Analysis
from compartbench.report import canvas, macros
from compartbench.report.document import (
    TITLE,
    Block,
    Bullets,
    Code,
    Figure,
    Heading,
    Paragraph,
    Table,
)
from compartbench.report.error_table.blocks import main_table, notes
from compartbench.report.formats.csv import spreadsheet
from compartbench.report.latex import CHARACTER_MACRO, escape, tabular, unbroken_tabular
from compartbench.report.paper import records
from compartbench.report.paper.assembling import PaperReport, paper_blocks
from compartbench.report.sections import document
from compartbench.whole_files import write_whole

_NOTICE = "% Written by compartbench, which will write it again: do not edit.\n"
_PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage[margin=2cm]{geometry}
\usepackage{array,booktabs,graphicx,longtable}
\setlength\parindent{0pt}
\setlength\parskip{6pt}
\setlength\LTcapwidth{\textwidth}
\setcounter{secnumdepth}{0}
\renewcommand\labelitemi{$\bullet$}
\sloppy
"""
# An unknown key stops the compilation, so that no stale number can stay in a paper.
_VALUE_MACROS = r"""\newcommand\cbdefine[2]{%
  \expandafter\def\csname cb/\detokenize{#1}\endcsname{#2}}
\DeclareRobustCommand\cbvalue[1]{\ifcsname cb/\detokenize{#1}\endcsname
  \csname cb/\detokenize{#1}\endcsname
  \else\PackageError{compartbench}{No value has the key \detokenize{#1}}{See values.tex.}\fi}
"""
# A paper's tables bring their own numbers.
_UNNUMBERED = r"""\makeatletter
\let\cbmakecaption\LT@makecaption
\def\LT@makecaption#1{\cbmakecaption\@gobble}
\makeatother
"""
_SECTIONS = {2: "section", 3: "subsection"}


def _definitions(values: Mapping[str, str]) -> str:
    defined = [
        f"\\cbdefine{{{key}}}{{{escape(text).replace(' ', '~' if text[:1].isdigit() else ' ')}}}\n"
        for key, text in values.items()
    ]
    return CHARACTER_MACRO + _VALUE_MACROS + "".join(defined)


def _slug(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9]+", letters.lower())[:6])[:80]


def _stem(kind: str, caption: str) -> str:
    return f"{kind}-{_slug(caption).removeprefix(f'{kind}-')}"


class _Parts:
    """The folder beside the document. Files are named after captions, so the names stay put."""

    def __init__(self, output: Path) -> None:
        self.folder = output.parent / f"{_slug(output.stem) or 'report'}-parts"
        self._used: Counter[tuple[str, str]] = Counter()
        self._written: list[str] = []
        self.folder.mkdir(exist_ok=True)

    def write(self, stem: str, ending: str, content: bytes) -> str:
        """Gives the path from the document."""
        self._used[stem, ending] += 1
        count = self._used[stem, ending]
        name = f"{stem}.{ending}" if count == 1 else f"{stem}--{count}.{ending}"
        write_whole(self.folder / name, content)
        self._written.append(name)
        return f"{self.folder.name}/{name}"

    def remove_earlier(self) -> None:
        """What an earlier report left would otherwise live on in the paper."""
        listing = self.folder / "index.txt"
        earlier = listing.read_text().split() if listing.exists() else []
        write_whole(listing, "".join(f"{name}\n" for name in self._written).encode())
        for name in set(earlier) - set(self._written):
            (self.folder / Path(name).name).unlink(missing_ok=True)


def _figure(figure: Figure, parts: _Parts) -> str:
    stem = _stem("figure", figure.caption)
    path = parts.write(stem, "pdf", canvas.render(figure, "pdf"))
    if figure.data:
        parts.write(stem, "csv", spreadsheet(figure.data()).encode())
    size = r"width=\linewidth,height=0.85\textheight,keepaspectratio"
    return (
        f"\\begin{{minipage}}{{\\linewidth}}\\centering\n\\includegraphics[{size}]{{{path}}}\n\n"
        f"\\footnotesize {escape(figure.caption)}\n\\end{{minipage}}"
    )


def _block(block: Block, parts: _Parts | None) -> str:
    match block:
        case Heading():
            command = _SECTIONS.get(block.level, "subsubsection")
            heading = f"\\{command}*{{{escape(block.text)}}}"
            return f"\\clearpage\n{heading}" if block.new_page else heading
        case Paragraph():
            return escape(block.text)
        case Bullets():
            items = "".join(f"\\item {escape(item)}\n" for item in block.items)
            return f"\\begin{{itemize}}\n{items}\\end{{itemize}}" if items else ""
        case Code():
            lines = "\\par\n".join(f"\\strut {escape(line)}" for line in block.text.splitlines())
            return f"{{\\small\\ttfamily\\raggedright\\parskip=0pt\n{lines}\\par}}"
        case Table():
            if parts:
                alone = _NOTICE + CHARACTER_MACRO.strip() + "%\n" + tabular(block, "tabular")
                parts.write(_stem("table", block.caption), "tex", alone.encode())
            return tabular(block, "longtable")
        case Figure():
            return _figure(block, parts) if parts else "% A figure is written only with -o."


def _latex(
    title: str, blocks: Iterable[Block], definitions: str, output: Path | None, settings: str = ""
) -> str:
    parts = _Parts(output) if output else None
    if parts:
        parts.write("values", "tex", (_NOTICE + definitions).encode())
    body = "\n\n".join(
        [f"{{\\LARGE {escape(title)}\\par}}", *(_block(block, parts) for block in blocks)]
    )
    if parts:
        parts.remove_earlier()
    preamble = _NOTICE + _PREAMBLE + settings + definitions
    return f"{preamble}\\begin{{document}}\n{body}\n\\end{{document}}\n"


def render(analyses: Sequence[Analysis], output: Path | None) -> str:
    return _latex(TITLE, document(analyses), _definitions(macros.values(analyses)), output)


def render_paper(report: PaperReport, output: Path | None) -> str:
    title, definitions = report.paper.layout.title, _definitions(records.macros(report))
    return _latex(title, paper_blocks(report), definitions, output, _UNNUMBERED)


def render_table(table: Comparisons) -> str:
    """A float that spans the page. It shrinks where the page is too narrow for it."""
    main = main_table(table)
    lines = [
        "% Needs the packages booktabs and graphicx.",
        CHARACTER_MACRO + r"\begin{table*}[t]\centering",
        f"\\caption{{{escape(main.caption)}}}\\label{{tab:errors}}\\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        unbroken_tabular(main).strip() + r"}\par\smallskip",
        r"\begin{minipage}{\linewidth}\scriptsize",
        *map(escape, notes(table)),
        r"\end{minipage}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"
