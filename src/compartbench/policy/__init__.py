"""Proposes compartments for a trace, and predicts their cost."""
