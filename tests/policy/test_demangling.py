from support import need

from compartbench.policy.demangling import LONGEST, readable
from compartbench.policy.grammar import Policy
from compartbench.policy.placement import Placement
from compartbench.report.sections.crossings import _hottest
from compartbench.results.crossings import Trace, calls_from


def test_the_hottest_symbols_have_their_names_from_the_source():
    need("c++filt")
    names = {
        "_Znwm": "operator new(unsigned long)",
        "_ZN4absl5Mutex4LockEv": "absl::Mutex::Lock()",
        "_Zbroken": "_Zbroken",
        "i": "i",
        "_Znwm\n_Znwm": "_Znwm\n_Znwm",
    }
    calls = calls_from({("/a", "libb.so", symbol): 9 - n for n, symbol in enumerate(names)})
    trace = Trace(format=1, source="tracer", subject="a", calls=calls)
    assert [row[0] for row in _hottest(trace, Placement(Policy())).rows] == list(names.values())


def test_a_long_name_is_cut_and_no_demangler_is_no_error(monkeypatch):
    need("c++filt")
    symbol = "_Z1f" + "m" * 50
    assert len(readable([symbol])[symbol]) == LONGEST
    monkeypatch.setenv("PATH", "")
    assert readable([symbol]) == {symbol: symbol}
