"""Which differences of output accuse a mechanism, and which options grant what is lacking."""

import pytest

from compartbench.measure.same_work.outputs import Output, contrast
from compartbench.measure.same_work.remedies import Grants, flags


def said(*texts):
    return [Output(text, text) for text in texts]


@pytest.mark.parametrize(
    ("outside", "inside", "found"),
    [
        (["a\nb\n", "a\nb\n"], "a\nb\n", None),
        (["a\nb\n", "a\nb\n"], "a\nc\n", "has 'c' in place of 'b' in line 2"),
        (["a\nb\n", "a\nb\n"], "a\n", "has nothing in place of 'b' in line 2"),
        (["a\n", "a\n"], "a\nb\n", "has 'b' in place of nothing in line 2"),
        (["pid 1\nsum 5\n", "pid 2\nsum 5\n"], "pid 3\nsum 5\n", None),
        (["pid 1\nok\n", "pid 2\nok\n"], "pid 3\nno\n", "has 'no' in place of 'ok' in line 2"),
        (["3 passed in 0.01s\n"] * 2, "3 passed in 0.02s\n", None),
        # Dice, of which one agrees by chance.
        (["1\n2\n3\n4\n", "1\n5\n6\n2\n"], "4\n4\n4\n4\n", None),
    ],
)
def test_only_what_the_baseline_repeats_counts(outside, inside, found):
    assert contrast(said(*outside), *said(inside)) == found


def test_what_the_text_does_not_show_is_told_by_the_checksum():
    assert contrast([Output("1", "end", False)] * 2, Output("2", "end", False)) == "differs"
    assert contrast([Output("1", "\ufffd")] * 2, Output("2", "\ufffd")) == "differs"


def test_a_remedy_folds_files_but_never_into_the_home(tmp_path):
    home = tmp_path / "home"
    paths = [home / name for name in (".a", ".b", ".c", "lib/x/1", "lib/x/2", "lib/y/3")]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    wanted = Grants([], [], [str(home)]).to_read(map(str, paths))
    assert wanted == [str(home / name) for name in (".a", ".b", ".c", "lib")]


def test_a_remedy_names_where_a_granted_link_leads(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "it's far").touch()
    (tmp_path / "project/link").symlink_to("../it's far")
    wanted = Grants([f"{tmp_path}/project"], [], []).to_read([f"{tmp_path}/project/link"])
    assert flags("--allow-read", wanted) == f"--allow-read '{tmp_path}/it'\"'\"'s far'"
