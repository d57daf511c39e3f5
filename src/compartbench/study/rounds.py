"""The measuring phase: sends rounds to the target, and stores each as it comes back."""

import itertools
import time
from collections import deque

from compartbench.results.folder import SAMPLES, RunWriter, read_rounds
from compartbench.results.model import Manifest, Round
from compartbench.study.model import FEWEST_ROUNDS, MOST_ROUNDS, Study
from compartbench.study.progress import Progress
from compartbench.study.schedule import Order, Schedule, ratios
from compartbench.study.site import Site
from compartbench.study.stopping import StoppingRule


def _expected_rounds(study: Study, done: int, spent: float, each: float) -> int:
    affordable = done + int((study.budget - spent) / each) if study.budget else MOST_ROUNDS
    return max(done, min(study.rounds or MOST_ROUNDS, max(affordable, FEWEST_ROUNDS)))


def measure(
    site: Site, schedule: Schedule, manifest: Manifest, writer: RunWriter, progress: Progress
) -> str:
    """Runs the rounds that the folder lacks, and returns why it stopped."""
    rule, baseline = StoppingRule(site.study), manifest.mechanisms[0].name
    stored, earlier = set(), 0.0
    for each in read_rounds(writer.folder):
        stored.add(each.round)
        earlier += each.seconds
        rule.add(dict(ratios(each.records, baseline)))
    numbers = (number for number in itertools.count(1) if number not in stored)
    done, began = len(stored), time.monotonic()
    in_flight: deque[Order] = deque()
    with site.workspace.supervisor() as supervisor:
        while True:
            measuring = earlier + time.monotonic() - began
            spent, each_takes = manifest.setup_seconds + measuring, measuring / max(done, 1)
            manifest.measuring_seconds = measuring
            if done:
                expected = _expected_rounds(site.study, done, spent, each_takes)
                progress.rounds(done, expected, (expected - done) * each_takes)
            room = site.workspace.target.rounds_in_flight(each_takes) if done else 1
            stop = None
            while len(in_flight) < room and not stop:
                ahead = len(in_flight)
                stop = rule.reason(done + ahead, spent + (ahead + 1) * each_takes)
                if not stop and not (order := schedule.order(next(numbers))).cells:
                    stop = "failures" if schedule.retired else "rounds"
                if not stop:
                    supervisor.send(order.trials)
                    in_flight.append(order)
            if not in_flight:
                return stop or "rounds"
            order, result = in_flight.popleft(), supervisor.receive()
            records = schedule.records(order, result.trials)
            finished = Round(
                round=order.number,
                attempt=manifest.attempts,
                node=site.host.node,
                seconds=result.seconds,
                runnable=result.runnable,
                swapped=result.swapped,
                records=records,
            )
            writer.append(SAMPLES, finished)
            rule.add(dict(ratios(records, baseline)))
            done += 1
