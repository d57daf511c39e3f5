"""The measuring phase on a cluster: rounds go out in waves, each of them one job array."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from compartbench.errors import MeasurementError
from compartbench.measure.ledger import Ledger
from compartbench.measure.schedule import Order
from compartbench.study.model import FEWEST_ROUNDS, MOST_ROUNDS
from compartbench.targets.base import JobArrays
from compartbench.targets.host import Host
from compartbench.targets.opened import OpenTarget
from compartbench.targets.trial import RoundResult, Task, script_trial

# Samples of nodes that differ in one of these are never pooled.
_ALIKE = ("System", "Kernel", "Architecture", "Processor", "Cores")


def _next_wave(ledger: Ledger) -> list[Order]:
    """All rounds, if their count is fixed. Otherwise the run at most doubles between two looks."""
    fixed = ledger.study.rounds and not ledger.study.budget
    most = MOST_ROUNDS if fixed else max(FEWEST_ROUNDS, ledger.done)
    wave: list[Order] = []
    while len(wave) < most and (order := ledger.next_order(ahead=len(wave))):
        wave.append(order)
    return wave


def _results(
    host: Host, arrays: JobArrays, wave: Sequence[Order], tasks: int
) -> Iterator[tuple[Order, RoundResult, str]]:
    facts = [fact for fact in host.facts if fact.name in _ALIKE]
    scripts = ['echo "$SLURMD_NODENAME"', *(fact.command for fact in facts)]
    shares = [wave[index::tasks] for index in range(min(tasks, len(wave)))]
    survey: list[Task] = [*map(script_trial, scripts)]
    plans = [[survey, *(o.tasks for o in share)] for share in shares]
    nodes, unlike = {}, []
    with closing(arrays.run(plans)) as results:
        for task, place, result in results:
            if place == 0:
                node, *answers = (", ".join(t.stdout.strip().splitlines()) for t in result.trials)
                odd = [(f, said) for f, said in zip(facts, answers, strict=True) if said != f.value]
                unlike += [f"{node} has {f.name} {said}, not {f.value}" for f, said in odd[:1]]
                if not odd:
                    nodes[task] = node
            elif task in nodes:
                yield shares[task][place - 1], result, nodes[task]
    if unlike:
        raise MeasurementError(
            f"the rounds of unlike nodes were left out: {unlike[0]}. Make them up with --resume, "
            "or start again with nodes of one kind: slurm://PARTITION?constraint=FEATURE"
        )
    if arrays.complaints:
        raise MeasurementError(
            f"{len(arrays.complaints)} of {len(shares)} tasks did not finish "
            f"({arrays.complaints[0]}). Finished rounds are safe; --resume makes up the rest."
        )


def spread(target: OpenTarget, ledger: Ledger) -> None:
    if not (wave := _next_wave(ledger)):
        return
    cluster = target.workspace.target
    with closing(cluster.job_arrays(ledger.writer.folder)) as arrays:
        arrays.take_over(target.workspace)
        while wave:
            for order, result, node in _results(target.host, arrays, wave, cluster.tasks):
                # The budget counts the nodes' time, and not the time in the queue.
                ledger.store(order, result, node, result.seconds)
            wave = _next_wave(ledger)
