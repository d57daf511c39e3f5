"""Compiles: mechanisms become `Installed`, and workloads become programs."""
