"""Observes a command, derives the least profile for it, and runs it under that profile."""
