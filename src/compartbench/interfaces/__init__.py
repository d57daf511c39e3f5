"""Describes the functions of libraries."""
