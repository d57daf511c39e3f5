"""Calls between libraries: recording them, policies for them, and what they would cost."""
