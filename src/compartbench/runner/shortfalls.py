"""What makes a finished run a failure."""

from collections.abc import Sequence

from compartbench.results.run import Run


def shortfalls(run: Run, named: Sequence[str]) -> list[str]:
    failed, sampled = len(run.manifest.failures), set()
    for each in run.rounds():
        failed += sum(record.status != "ok" for record in each.records)
        sampled |= {record.mechanism for record in each.records if record.status == "ok"}
    probes = run.probes()
    probed = {probe.mechanism for probe in probes if probe.outcome != "error"}
    if not run.manifest.experiments:
        sampled = probed
    sampled |= {each.name for each in run.manifest.mechanisms if each.is_emulated} & probed
    problems = [f"{name} was asked for, and ran nothing" for name in named if name not in sampled]
    if failed:
        problems.append(f"{failed} of the trials failed")
    if errors := sum(probe.outcome == "error" for probe in probes):
        problems.append(f"{errors} of the probes ended in an error")
    return problems
