"""Which refusals in a trace are other work."""

import pytest

from compartbench.measure.same_work.denials import Traces
from compartbench.measure.same_work.remedies import Grants
from compartbench.measure.same_work.surroundings import Surroundings, other_tmp
from compartbench.observing.model import Act, Usage, Use

OPENAT, UNIX = Use(Act.CALL, "openat"), Use(Act.SOCKET, "AF_UNIX SOCK_STREAM")
POLICY = Use(Act.READ, "/etc/policy")


@pytest.mark.parametrize(
    ("outside", "inside", "refused", "found"),
    [
        ([OPENAT, POLICY], [OPENAT], [OPENAT, POLICY], ["it could not read /etc/policy"]),
        # A library's helper shows its own filter so.
        ([OPENAT], [OPENAT], [OPENAT, POLICY], []),
        # The C library looks for a name service that is not running.
        ([UNIX], [], [UNIX], []),
        ([Use(Act.MAKE, "/app/__pycache__")], [], [Use(Act.MAKE, "/app/__pycache__")], []),
    ],
)
def test_a_refusal_counts_only_if_the_baseline_gained_from_it(outside, inside, refused, found):
    failed = dict.fromkeys(refused, frozenset({"EPERM"}))
    usages = Usage(dict.fromkeys(outside, 1)), Usage(dict.fromkeys(inside, 1), failed)
    assert [each.what for each in Traces(*usages, Grants([], [], []), []).denials()] == found


@pytest.mark.parametrize("answers", [False, True])
def test_a_socket_that_led_nowhere_outside_is_no_suspect(answers):
    daemon = Use(Act.CONNECT, "/var/run/nscd/socket")
    outside = Usage({UNIX: 1}, {daemon: frozenset({"ENOENT"})})
    if answers:
        outside = Usage({UNIX: 1, daemon: 1})
    inside = Usage({}, {UNIX: frozenset({"EPERM"})})
    assert bool(Traces(outside, inside, Grants([], [], []), []).suspects()) == answers


@pytest.mark.parametrize(("path", "flagged"), [("/tmp/project/out", False), ("/tmp/other", True)])
def test_a_granted_folder_under_tmp_is_not_in_memory(path, flagged):
    outside, inside = Surroundings(known=True), Surroundings(tmp_in_memory=True, known=True)
    usage, grants = Usage({Use(Act.CREATE, path): 1}), Grants([], ["/tmp/project"], [])
    assert any(other_tmp(outside, inside, usage, grants)) == flagged
