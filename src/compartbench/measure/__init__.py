"""Calibrates cells and times them in rounds."""
