"""Counts the calls between libraries."""
