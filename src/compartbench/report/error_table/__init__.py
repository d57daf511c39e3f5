"""A study's table of mechanisms by class of error: as blocks, as records, and alone in a file."""
