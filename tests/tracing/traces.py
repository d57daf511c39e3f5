"""Traces that are written out by hand, or read back from a folder."""

from compartbench.results.crossings import Call, LoadedObject, Trace, read_trace, write_trace
from compartbench.results.folder import RunWriter


def trace_of(calls, packages=None, **fields):
    return Trace(
        format=1,
        source="tracer",
        subject="made up",
        calls=[Call(caller=a, callee=b, symbol=symbol, calls=n) for a, b, symbol, n in calls],
        libraries=[
            LoadedObject(name=name, package=each) for name, each in (packages or {}).items()
        ],
        **fields,
    )


def stored(folder, trace):
    with RunWriter(folder) as writer:
        write_trace(writer, trace)
    return folder


def counts_in(folder):
    return {(c.caller, c.callee, c.symbol): c.calls for c in read_trace(folder).calls}
