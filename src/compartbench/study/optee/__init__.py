"""Turns a library into a trusted application (TA) for OP-TEE."""
