"""Looks into a run folder while it is being written."""

import json
import time


def rounds_of(folder):
    """Every whole line, so that a round which was stored twice shows twice."""
    path = folder / "samples.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in lines]


def wait_for(condition, process=None):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert not process or process.poll() is None, process.communicate()
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return found
