"""The measuring phase: sends rounds to the target, and stores each as it comes back."""

import math
import time
from collections import deque

from compartbench.measure.job_arrays import spread
from compartbench.measure.ledger import Tally
from compartbench.measure.progress import Progress
from compartbench.measure.schedule import Order, Schedule
from compartbench.results.folder import RunWriter
from compartbench.results.model import Manifest
from compartbench.study.site import Site
from compartbench.targets.slurm import SlurmTarget


def _stream(site: Site, tally: Tally) -> None:
    target, last = site.workspace.target, time.monotonic()
    in_flight: deque[Order] = deque()
    with site.workspace.supervisor() as supervisor:
        while True:
            room = target.rounds_in_flight(tally.round_seconds if tally.done else math.inf)
            while len(in_flight) < room and (order := tally.next_order(len(in_flight))):
                supervisor.send(order.trials)
                in_flight.append(order)
            if not in_flight:
                return
            result, now = supervisor.receive(), time.monotonic()
            tally.store(in_flight.popleft(), result, site.host.node, now - last)
            last = now


def measure(
    site: Site, schedule: Schedule, manifest: Manifest, writer: RunWriter, progress: Progress
) -> str:
    """Runs the rounds that the folder lacks, and returns why it stopped."""
    tally, target = Tally(site.study, schedule, manifest, writer, progress), site.workspace.target
    if isinstance(target, SlurmTarget):
        spread(site, target, tally)
    else:
        _stream(site, tally)
    return tally.stopped
