"""Sends rounds to the target, and stores each as it comes back."""

import math
import time
from collections import deque

from compartbench.measure.job_arrays import spread
from compartbench.measure.ledger import Ledger
from compartbench.measure.schedule import Order
from compartbench.targets.opened import OpenTarget


def _stream(target: OpenTarget, ledger: Ledger) -> None:
    link, last = target.workspace.target, time.monotonic()
    in_flight: deque[Order] = deque()
    with target.workspace.supervisor() as supervisor:
        while True:
            room = link.rounds_in_flight(ledger.round_seconds if ledger.done else math.inf)
            while len(in_flight) < room and (order := ledger.next_order(len(in_flight))):
                supervisor.send(order.tasks)
                in_flight.append(order)
            if not in_flight:
                return
            result, now = supervisor.receive(), time.monotonic()
            ledger.store(in_flight.popleft(), result, target.host.node, now - last)
            last = now


def run_rounds(target: OpenTarget, ledger: Ledger) -> None:
    """Runs the rounds that the folder lacks."""
    if target.workspace.target.tasks:
        spread(target, ledger)
    else:
        _stream(target, ledger)
