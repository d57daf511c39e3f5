"""The mechanism model, and one file for each built-in mechanism."""
