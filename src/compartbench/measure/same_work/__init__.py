"""The untimed pass, which finds out whether a command does the same work inside each wall."""
