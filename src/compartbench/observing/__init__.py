"""Runs a step under strace, and folds what it prints into a `Usage`."""
