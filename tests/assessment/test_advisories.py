import pytest

from compartbench.assessment.shares import Probed, assess, probed_in
from compartbench.errors import InputError
from compartbench.report.assessments import advisory_list
from compartbench.results.run import open_run

HEADER = "id,threat,cwe,memory_safety,crash_only_dos\n"
CLEAN = HEADER + (
    "A-1,rce disclosure,787 122,mitigated,no\n"
    "A-2,dos,787,partial,yes\n"
    "A-3,rce,190,probable,\n"
    "A-4,dos,476,none,yes\n"
    "A-5,dos,400,none,\n"
    "A-6,disclosure,,none,no\n"
)
TYPED = """Advisories, 2009 to 2024

CVE;Memory Safety;Threat;CWE;Crash-only DoS;Notes
A-1;Mitigated.;Remote code execution, information disclosure;CWE-787, CWE-122;No;checked
A-2;partly;Denial of service;787,0;TRUE

a-3;Probably;RCE;cwe 190
A-4;Not mitigated;DoS;476;Y;
A-5;none;dos;400;n/a;
A-6;none;disclosure;NVD-CWE-noinfo;no;
"""


def assessed(tmp_path, text, probes=()):
    path = tmp_path / "advisories.csv"
    path.write_text(text)
    return assess(path, probes)


def counts(each):
    return (each.total, each.fully, each.certain, each.possible, each.with_compartments)


def test_counts_in_all_by_threat_and_by_cwe(tmp_path):
    file = assessed(tmp_path, CLEAN)
    assert counts(file) == (6, 1, 2, 3, 4)
    assert file.crash_not_assessed == 1
    assert counts(file.by_threat["dos"]) == (3, 0, 1, 1, 2)
    assert counts(file.by_cwe["787"]) == (2, 1, 2, 2, 2)
    assert counts(file.by_cwe["unclassified"]) == (1, 0, 0, 0, 0)


def test_a_file_as_typed_gives_the_same(tmp_path):
    assert assessed(tmp_path, TYPED) == assessed(tmp_path, CLEAN)


def test_excluded_rows_keep_their_reasons(tmp_path):
    rows = "B-1,,,excluded,,Windows only\nB-2,dos,1,,\na-3,rce,190,probable\n"
    file = assessed(tmp_path, CLEAN.replace("dos\n", "dos,reason\n", 1) + rows)
    assert counts(file) == (6, 1, 2, 3, 4)
    assert [(each.id, each.line, each.reason) for each in file.excluded] == [
        ("B-1", 8, "Windows only"),
        ("B-2", 9, "it has no verdict"),
        ("a-3", 10, "it repeats line 4"),
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("B,dos,1,mitigted,no", "line 8.*Did you mean 'mitigated'"),
        ("B,spoofing,1,none,no", "unknown threat 'spoofing'"),
        ("B,dos,787122,none,no", "not a list of CWE numbers"),
        ("B,dos,1,none,maybe", "unknown value 'maybe'"),
        (",dos,1,none,no", "needs an id"),
        ("B,dos,1", "the row ends"),
        ("A-3,rce,190,none,", "on line 4 too"),
    ],
)
def test_a_doubtful_row_is_refused(tmp_path, row, cause):
    with pytest.raises(InputError, match=cause):
        assessed(tmp_path, CLEAN + row)


def test_an_estimate_runs_from_every_probe_to_any(tmp_path):
    outcomes = {
        787: {"contained"},
        122: {"contained", "exposed"},
        476: {"contained", "error"},
        190: {"not_applicable"},
    }
    file = assessed(tmp_path, CLEAN, [Probed("wall", [], outcomes)])
    [estimate] = file.estimates
    assert (estimate.low, estimate.high, estimate.probed) == (1, 3, 3)
    assert estimate.contained_cwes == [787]
    assert estimate.partly_contained_cwes == [122, 476]
    assert file.uncovered_cwes == [400]


def test_what_no_isolation_stops_too_is_no_mitigation(make_run):
    outcomes = {"native": "contained", "wall": "contained"}
    run = open_run(make_run("run", dict.fromkeys(outcomes, 1), rounds=0, probes=outcomes))
    assert [each.outcomes for each in probed_in(run, lambda _: [])] == [{}, {}]


def test_a_group_of_cwes_has_its_share_of_all_that_were_assigned(tmp_path):
    groups = assessed(tmp_path, CLEAN + "A-7,rce,120 89 9999,none,\n").cwe_groups
    overflow = groups["buffer overflow"]
    assert next(iter(groups)) == "buffer overflow"
    assert (overflow.cwes, overflow.total, overflow.certain) == ([120, 122, 787], 4, 3)
    assert overflow.share == pytest.approx(4 / 9)
    assert groups["input and injection"].total == groups["CWE-9999"].total == 1
    assert sum(each.share for each in groups.values()) == pytest.approx(1)


def test_each_advisory_is_listed_with_its_date_and_severity(tmp_path):
    text = (
        "id,Published,Severity,threat,cwe,verdict\ncve-1-2,2021-05-25,Medium,rce dos,193,partly\n"
    )
    file = assessed(tmp_path, text + "CVE-1-3,,,dos,,none\n")
    assert advisory_list("", file).rows == [
        ["CVE-1-2", "2021-05-25", "medium", "dos, rce", "193", "partial"],
        ["CVE-1-3", "-", "-", "dos", "-", "none"],
    ]
