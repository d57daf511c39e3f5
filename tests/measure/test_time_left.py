"""The time left that a run announces after each round."""

from compartbench.measure.progress import Progress
from compartbench.runner.stages import run_study
from compartbench.study.options import Options

STUDY = """
mechanisms = ["native"]
rounds = 1000
sample_time = "1ms"
experiments = [{ name = "cpu", params = { kind = "int" }, rounds = 3 }]
"""


class Announcements(Progress):
    def __init__(self):
        self.left = []

    def rounds(self, done, share_done, seconds_left):
        self.left.append(seconds_left)


def test_no_time_is_left_when_every_cell_has_had_its_own_rounds(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    heard = Announcements()
    run_study(
        Options(study=str(tmp_path / "study.toml")).to_study(), tmp_path / "run", progress=heard
    )
    assert [seconds > 0 for seconds in heard.left] == [True, True, False]
