"""Runs the `sh` blocks of the manual. Blocks marked `console` need hardware, the user's own
files, or a long time."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from measuring import SANDBOX_TOOLS
from support import ROOT, need, python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```sh\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_the_commands_of_a_page_work(page, tmp_path):
    commands = "".join(BLOCK.findall(page.read_text()))
    need(*SANDBOX_TOOLS, *re.findall(r"\b(nginx|wrk|cloc|pdflatex|hyperfine|curl)\b", commands))
    shutil.copytree(ROOT / "examples", tmp_path / "page" / "examples")
    programs = {"compartbench": [*python(), "-m", "compartbench"], "python3": [sys.executable]}
    for name, command in programs.items():
        (tmp_path / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (tmp_path / name).chmod(0o755)
    # On a busy machine the gate may rightly fail, which is status 1.
    script = re.sub(r"(?m)^compartbench compare .*", r"\g<0> || [ $? = 1 ]", commands)
    done = subprocess.run(
        ["bash", "-ex", "-o", "pipefail", "-c", script],
        cwd=tmp_path / "page",
        env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"docs/[\w-]+\.md", PAGES[0].read_text()))
    assert listed == {f"docs/{page.name}" for page in PAGES[1:]}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_files_that_a_page_names_exist(page):
    named = re.findall(r"(?<![\w/.-])(?:tests|benchmarks|examples)/[\w./-]*[\w/]", page.read_text())
    assert [path for path in named if not (ROOT / path).exists()] == []
