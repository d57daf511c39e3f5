"""A mistake on the command line is named as it was typed."""

import pytest

from compartbench.errors import InputError
from compartbench.study.options import Options
from compartbench.targets.base import LocalTarget
from compartbench.targets.opened import open_target
from compartbench.targets.tools import locate


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"rounds": 0}, "--rounds takes a number from 1 to 10,000, not 0"),
        ({"timeout": "0"}, "^--timeout: must be more than 0, not '0'"),
        ({"expect_exit": 300}, "^--expect-exit: must be at most 255, not 300"),
        ({"allow_read": ["/missing"]}, "--allow-read: /missing does not exist"),
        ({"allow_write": ["/missing"]}, "--allow-write: /missing does not exist"),
    ],
)
def test_the_flag_is_named(given, message):
    with pytest.raises(InputError, match=message):
        Options(command=["true"], **given).to_study()


def test_a_quoted_command_line_gets_a_hint():
    with open_target(LocalTarget(), None, []) as target, pytest.raises(InputError, match="--shell"):
        locate(target.workspace, "/", "gzip -c n")
