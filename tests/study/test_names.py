"""How a study's mechanisms are named."""

import pytest

from compartbench.mechanisms.model import load_mechanism


@pytest.mark.parametrize("file", ["wall.toml", "wall.TOML", "wall.conf"])
def test_a_mechanism_is_named_as_its_file_less_any_ending(tmp_path, file):
    (tmp_path / file).write_text('extends = "native"\ndescription = "Mine."')
    assert load_mechanism(str(tmp_path / file)).name == "wall"
