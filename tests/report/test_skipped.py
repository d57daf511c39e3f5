from compartbench.report.skipped import by_reason
from compartbench.results.model import Skipped


def test_skipped_cells_are_grouped_without_claiming_others():
    cells = ["a under x", "b under x", "a under y", "b under y", "a under z", "gone", "lost"]
    skipped = [Skipped(what=what, reason="first") for what in cells]
    assert by_reason([*skipped, Skipped(what="b under z", reason="second")]) == {
        "first": "gone, lost; a, b under x, y; a under z",
        "second": "b under z",
    }
