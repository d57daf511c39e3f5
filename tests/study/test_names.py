"""How a study's mechanisms are named."""

import pytest

from compartbench.mechanisms.model import load_mechanism
from compartbench.runner.preview import preview
from compartbench.study.model import STUDIES, load_study
from compartbench.study.plan import make_plan
from compartbench.study.unknown_names import unknown_names


@pytest.mark.parametrize("file", ["wall.toml", "wall.TOML", "wall.conf"])
def test_a_mechanism_is_named_as_its_file_less_any_ending(tmp_path, file):
    (tmp_path / file).write_text('extends = "native"\ndescription = "Mine."')
    assert load_mechanism(str(tmp_path / file)).name == "wall"


def plan_with(tmp_path, line):
    text = 'mechanisms = ["native", "landlock", "mine"]\nwrap.mine = "env"\n'
    (path := tmp_path / "study.toml").write_text(f'{text}[[experiments]]\nname = "call"\n{line}')
    return make_plan(load_study(str(path)))


@pytest.mark.parametrize("key", ["mechanisms", "without", "only_if_named"])
def test_a_misspelt_mechanism_in_an_entry_is_told(tmp_path, key):
    plan = plan_with(tmp_path, f'{key} = ["landlok", "Mine", "asan", "landlock+seccomp"]')
    told = f"In `{key}` of call: unknown mechanism 'landlok'. Did you mean 'landlock'?"
    assert [each.message for each in unknown_names(plan)] == [told]
    assert told in preview(plan)


def test_what_is_named_is_not_spared_in_any_letter_case(tmp_path):
    points = plan_with(tmp_path, 'only_if_named = "Landlock"').experiments
    assert points[0].entry.is_for("landlock")


@pytest.mark.parametrize("study", STUDIES.built_in())
def test_the_built_in_studies_name_only_what_exists(study):
    assert not unknown_names(make_plan(load_study(study)))
