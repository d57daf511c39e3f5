"""What a study changes for its target and its instruments."""

import pytest

from compartbench.errors import InputError
from compartbench.study.options import Options
from compartbench.study.plan import make_plan


def stored_objects(**options):
    points = make_plan(Options("trustzone", **options).to_study()).experiments
    small = [p for p in points if (p.workload.name, p.params.get("size")) == ("storage", 1000)]
    return [(point.params["objects"], point.entry.rounds) for point in small]


def test_only_an_emulator_gets_the_smaller_sizes_and_a_parameter_beats_both():
    assert stored_objects(target="ssh://board") == [(11, None), (101, None)]
    assert stored_objects(target="optee-qemu") == [(11, 2), (21, 2)]
    assert stored_objects(target="optee-qemu", params={"objects": ["101"]}) == [(101, 2)]


def test_an_instrument_of_the_study_can_be_switched_off():
    study = Options("trustzone", measure={"energy": "Off", "governor": "off"}).to_study()
    assert [*study.measure, *study.optional_measure] == ["thermal"]


def test_a_label_takes_one_value():
    with pytest.raises(InputError, match=r"burn\.cooling: it only labels the run"):
        make_plan(Options("trustzone", params={"cooling": ["passive", "active"]}).to_study())
