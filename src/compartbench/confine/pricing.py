"""Predicts what a wall adds to a run, from its counts and a gauge that makes calls like them."""

import statistics
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from compartbench.building.builder import Builder
from compartbench.building.programs import build_programs
from compartbench.confine.launch import compose, confine, confine_roles
from compartbench.confine.library_walls import Sighting
from compartbench.confine.wall import Wall
from compartbench.definitions import validate
from compartbench.experiments.model import Workload, read_workload, with_programs
from compartbench.results.isolation import LibraryUse
from compartbench.targets.trial import Step, Trial, TrialResult

REPEATS = 7
TIMEOUT = 120
# In nanoseconds. Past the longest gap both sides sleep, and a longer one changes nothing.
LONGEST_GAP = 2_000_000
GAUGE_TIME = 20_000_000
MOST_CALLS = 3000
MOST_BYTES = 16 << 20


@cache
def _gauge() -> Workload:
    path = Path(__file__).parent / "gauge" / "gauge.toml"
    return with_programs(validate(Workload, read_workload(path), path), path)


def _gauge_trial(wall: Wall, calls: int, size: int, gap: int) -> Trial:
    slot = wall.installed.target.slot
    steps = confine_roles(wall, _gauge(), {"calls": calls, "size": size, "gap": gap}, slot)
    return compose(steps, slot, f"the gauge under {wall.name}", TIMEOUT)


def _idle_trial(wall: Wall) -> Trial:
    slot = wall.installed.target.slot
    return compose([confine(wall, Step(["/bin/sh", "-c", ":"]), slot)], slot, "a launch", TIMEOUT)


def _added(wall: Wall, trial: Callable[[Wall], Trial], time: Callable[[TrialResult], int]) -> float:
    """NaN if a trial fails."""
    results = wall.installed.target.workspace.run([trial(wall), trial(wall.unconfined)] * REPEATS)
    if any(result.failed_step for result in results):
        return float("nan")
    pairs = zip(results[::2], results[1::2], strict=True)
    return max(statistics.median(time(inside) - time(outside) for inside, outside in pairs), 0)


def _elapsed(result: TrialResult) -> int:
    return result.steps[0].wall


def _crossing(wall: Wall, use: LibraryUse, gap: int) -> float:
    """Of the library's average call."""
    calls = min(max(GAUGE_TIME // (gap + 1), 10), MOST_CALLS)
    size = use.bytes // use.crossings
    took = _added(
        wall,
        lambda each: _gauge_trial(each, calls, min(size, MOST_BYTES), gap),
        lambda result: int(result.said("took")[0]),
    )
    return took / calls * max(size / MOST_BYTES, 1)


def with_predictions(
    builder: Builder, wall: Wall, sighting: Sighting, native_time: int
) -> Sequence[LibraryUse]:
    """A stack gets none, since the counts say nothing of its other layers."""
    used = [use for use in sighting.uses if use.crossings]
    hosts = (wall.installed, wall.installed.unconfined)
    if wall.mechanism.layers or any(
        build_programs(builder, [(h, _gauge(), ["main"]) for h in hosts])
    ):
        return sighting.uses
    loading = _added(wall, _idle_trial, _elapsed)
    starting = _added(wall, lambda each: _gauge_trial(each, 0, 0, 0), _elapsed) - loading
    gap = min(native_time // sum(use.crossings for use in used), LONGEST_GAP)
    predicted = {
        use.library: use.crossings * _crossing(wall, use, gap)
        + use.starts * max(starting, 0)
        + sighting.programs * loading / len(used)
        for use in used
    }
    known = {library: time for library, time in predicted.items() if time >= 0}
    return [use.model_copy(update={"predicted": known.get(use.library)}) for use in sighting.uses]
