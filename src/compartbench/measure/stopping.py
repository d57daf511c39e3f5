"""When a study has used up its rounds or its budget. measure/allotting.py stops on precision."""

from compartbench.study.model import FEWEST_ROUNDS, MOST_ROUNDS, Study


def limit_reached(study: Study, rounds: int, seconds_after_next: float) -> str | None:
    """Why no round should start after the first `rounds`, or None."""
    if rounds >= (study.rounds or MOST_ROUNDS):
        return "rounds"
    if rounds >= FEWEST_ROUNDS and study.budget and seconds_after_next > study.budget:
        return "budget"
    return None
