"""A Docker or OCI seccomp profile, read from its JSON and compiled by libseccomp."""
