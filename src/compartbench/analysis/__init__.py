"""Statistics and validity checks, as pure functions."""
