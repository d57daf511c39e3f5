"""Checks of what the supervisor and the harness learn from the kernel, on any system."""

from collections.abc import Callable

from compartbench.measure.kinds._harness import SHORTEST_FOR_PEAK
from compartbench.runner.self_test.model import Answer, holds_if
from compartbench.targets.opened import OpenTarget
from compartbench.targets.trial import Step, Trial, TrialResult, script_trial
from compartbench.units import show

BLOCK = 128 << 20
WORK = 200_000_000
# Other programs move the machine's own figures, so those get several tries.
TRIES = 10
# It is given the path of the subject.
Check = Callable[[OpenTarget, str], Answer]


class SubjectFailed(Exception):
    pass


def _run(target: OpenTarget, trial: Trial) -> TrialResult:
    (result,) = target.workspace.run([trial])
    if step := result.failed_step:
        raise SubjectFailed(step.complaint)
    return result


def pinning(target: OpenTarget, subject: str) -> Answer:
    if len(cores := target.cores("two-cores")) < 2:
        return Answer("not tried", "it takes two cores")
    first, second = map(str, cores)
    step = Step([subject, "do=pin", f"cb-cores={first},{second}"], cores=cores[1:])
    seen = _run(target, Trial([step])).said("cores")
    told = f"Started on {seen[0]}; the second thread was on {seen[1]}, and the first on {seen[2]}"
    return holds_if(seen == [second, second, first], told)


def _holding(target: OpenTarget, subject: str, size: int) -> TrialResult:
    step = Step([subject, "do=memory", f"size={size}", f"time={SHORTEST_FOR_PEAK}"])
    return _run(target, Trial([step], track_memory=True))


def peak_memory(target: OpenTarget, subject: str) -> Answer:
    idle, loaded = (_holding(target, subject, size).peak_rss for size in (1, BLOCK))
    told = f"{show(idle, 'B')} when idle, and {show(loaded, 'B')} with {show(BLOCK, 'B')} more"
    return holds_if(idle and 0.9 < (loaded - idle) / BLOCK < 1.15, told)


def machine_memory(target: OpenTarget, subject: str) -> Answer:
    for _ in range(TRIES):
        grew = int(_holding(target, subject, BLOCK).said("grew")[0])
        if is_right := 0.8 < grew / BLOCK < 1.25:
            break
    return holds_if(is_right, f"It grew by {show(grew, 'B')} for a block of {show(BLOCK, 'B')}")


def cpu_time(target: OpenTarget, subject: str) -> Answer:
    cpu = _run(target, Trial([Step([subject, "do=orphan", f"time={WORK}"])])).cpu
    return holds_if(0.95 < cpu / WORK < 2, f"{show(cpu, 'ns')} for {show(WORK, 'ns')} of work")


def clock(target: OpenTarget, subject: str) -> Answer:
    step = int(_run(target, Trial([Step([subject, "do=clock"])])).said("clock")[0].split()[1])
    return holds_if(step <= 1000, f"Its smallest step is {show(step, 'ns')}")


def time_out(target: OpenTarget, subject: str) -> Answer:
    script = '("$0" do=wait &); sleep 60'
    (result,) = target.workspace.run([Trial([Step(["sh", "-c", script, subject])], timeout=1)])
    if not (orphan := result.stdout.strip()).isdecimal():
        return Answer("not tried", "the machine is too busy: the orphan did not start in time")
    (looked,) = target.workspace.run_scripts([f"kill -0 {orphan}"])
    told = f"The trial ended by {result.steps[0].end}, and its orphan "
    is_gone = looked.failed_step is not None
    told += "is gone" if is_gone else "lives on"
    return holds_if(result.steps[0].end == "timeout" and is_gone, told)


def signals(target: OpenTarget, subject: str) -> Answer:
    names = ["BUS", "SEGV", "SYS"]
    scripts = [f"ulimit -c 0; sh -c 'kill -{name} $$'; exit" for name in names]
    steps = [result.steps[0] for result in target.workspace.run_scripts(scripts)]
    told = ", ".join(f"status {step.code} is {step.signal or 'no signal'}" for step in steps)
    return holds_if([step.signal for step in steps] == [f"SIG{name}" for name in names], told)


def load(target: OpenTarget, subject: str) -> Answer:
    spin = script_trial(": >state/spinning; until [ -e state/stop ]; do :; done", timeout=60)

    with target.workspace.supervisor() as looking, target.workspace.supervisor() as spinning:

        def others(script: str) -> float:
            looking.send([script_trial(script, timeout=60)])
            return looking.receive().runnable

        alone = min(others("sleep 0.05") for _ in range(TRIES))
        spinning.send([spin])
        beside = others("until [ -e state/spinning ]; do sleep 0.05; done")
        others(": >state/stop")
        spinning.receive()
    told = f"{alone:g} others run when nothing of ours does, and {beside:g} beside a busy loop"
    if alone and beside:
        return Answer("not tried", f"it takes a quiet machine: {told}")
    return holds_if(beside, told)


# By name: the assumption, and its check.
CHECKS: dict[str, tuple[str, Check]] = {
    "pinning": ("A trial starts on its core, and pinning moves one thread only.", pinning),
    "peak-memory": ("The peak memory of a run of 100 ms is seen.", peak_memory),
    "machine-memory": ("The machine's memory in use follows what a replica takes.", machine_memory),
    "cpu-time": ("CPU time covers the whole process tree, orphans too.", cpu_time),
    "clock": ("The clock resolves a microsecond, as single messages need.", clock),
    "time-out": ("A time-out ends a trial and its orphans.", time_out),
    "signals": ("A shell passes a signal on as 128 plus the target's own number.", signals),
    "load": ("The load counts other programs, and neither ours nor the idle kernel.", load),
}
