"""Machines that QEMU emulates for one command: made from Debian's packages, or the user's own."""
