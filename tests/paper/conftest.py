"""Fills a small layout from stored runs."""

import pytest

from compartbench.analysis.summary import analyse
from compartbench.paper.sources import open_paper
from compartbench.report.paper import records
from compartbench.report.paper.assembling import assemble
from compartbench.results.run import open_run

HEAD = """
title = "T"
credit = "Their paper"
[configurations]
plain = { mechanisms = "native" }
walled = { mechanisms = "wall", modelled_by = "model", needs = "a board" }
"""


@pytest.fixture
def assembled(tmp_path):
    def fill(text, *folders, baseline=None):
        (path := tmp_path / "own.paper.toml").write_text(HEAD + text)
        analyses = [analyse(open_run(folder)) for folder in folders]
        return assemble(open_paper(path, analyses, baseline))

    return fill


@pytest.fixture
def filled(assembled):
    return lambda *arguments, **options: records.whole(assembled(*arguments, **options))
