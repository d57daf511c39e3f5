"""Turns other programs' measurements into a run folder."""
