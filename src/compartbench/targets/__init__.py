"""Where programs are built and run."""
