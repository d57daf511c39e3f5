"""What `run` and `probe` share: the progress bar, the summary and the exit status."""

import shlex
import sys
import time
from pathlib import Path

from rich.progress import BarColumn, TextColumn
from rich.progress import Progress as Bar

from compartbench.errors import InputError, MeasurementError
from compartbench.measure.progress import Progress
from compartbench.report.console import console_for
from compartbench.report.terminal import print_summary
from compartbench.results.folder import read_manifest, resume_command
from compartbench.results.run import Run
from compartbench.runner.resume import stored_study
from compartbench.runner.shortfalls import shortfalls
from compartbench.runner.stages import run_study
from compartbench.study.model import Study
from compartbench.study.options import Options
from compartbench.study.plan import make_plan
from compartbench.units import show_seconds
from compartbench.whole_files import write_whole


class _ShownProgress(Progress):
    """Draws only between rounds, and seldom, so that it takes no time from a workload."""

    def __init__(self) -> None:
        self._console = console_for(errors=True)
        text = TextColumn("{task.description}", markup=False)
        self.bar = Bar(text, BarColumn(), console=self._console, auto_refresh=False, transient=True)
        self.bar.disable = not self._console.is_terminal
        self._task = self.bar.add_task("", total=1)
        self._drawn = time.monotonic()

    def _draw(self, text: str, share: float) -> None:
        self._drawn = time.monotonic()
        if self.bar.disable:
            print(text, file=sys.stderr, flush=True)
        else:
            self.bar.update(self._task, description=text, completed=share, refresh=True)

    def stage(self, text: str) -> None:
        self._draw(text, 0)

    def rounds(self, done: int, share_done: float, seconds_left: float) -> None:
        if time.monotonic() - self._drawn > (15 if self.bar.disable else 0.5):
            left = show_seconds(max(seconds_left, 1))
            self._draw(f"Round {done:,}, about {left} left at most", share_done)


def _repeat_command() -> str:
    """This command line, without what ties it to one folder."""
    words = sys.argv[1:]
    end = words.index("--") if "--" in words else len(words)
    kept = [
        word
        for before, word in zip(["", *words], words[:end], strict=False)
        if word.partition("=")[0] not in ("--out", "--resume") and before != "--out"
    ]
    return shlex.join(["compartbench", *kept, *words[end:]])


def _new_folder() -> Path:
    stem = time.strftime("%Y-%m-%d-%H%M%S")
    folder, count = Path("runs", stem), 1
    while folder.exists():
        count += 1
        folder = Path("runs", f"{stem}-{count}")
    return folder


def resumed_study(options: Options, out: Path | None) -> Study:
    if not out:
        raise InputError("--resume needs the run's folder: --out DIR")
    stored = stored_study(read_manifest(out), out)
    return options.to_study() if options.name_the_work else options.apply_to(stored)


def present(run: Run) -> None:
    """Prints the summary, and writes the page into the run folder."""
    from compartbench.analysis.summary import analyse
    from compartbench.report.formats import html

    analyses, page = list(map(analyse, run.parts())), run.folder / "report.html"
    for analysis in analyses:
        print_summary(analysis)
    write_whole(page, html.render(analyses, page).encode())
    print(f"Report: {page}")


def carry_out(study: Study, out: Path | None, resuming: bool) -> None:
    folder, progress = out or _new_folder(), _ShownProgress()
    named = sorted(make_plan(study).named)
    try:
        with progress.bar:
            run = run_study(
                study, folder, resuming=resuming, repeat=_repeat_command(), progress=progress
            )
    except KeyboardInterrupt:
        if again := resume_command(folder):
            print(f"Interrupted. Finished rounds are kept; go on with: {again}", file=sys.stderr)
        raise
    present(run)
    if problems := shortfalls(run, named):
        raise MeasurementError("; ".join(problems))
