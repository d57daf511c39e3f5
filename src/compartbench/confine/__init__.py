"""Proves mechanisms and launches programs inside them: `Installed` becomes `Wall`."""
