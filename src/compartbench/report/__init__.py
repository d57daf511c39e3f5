"""Renderers, which turn an analysis into text and figures."""
