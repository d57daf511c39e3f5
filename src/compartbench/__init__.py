"""Measures what an isolation mechanism costs and what it really stops."""

__version__ = "0.1.0"
