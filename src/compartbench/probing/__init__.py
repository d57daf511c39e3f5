"""Tries to cross walls, and judges each attempt."""
