"""Orders the stages, from a plan to a run folder."""
