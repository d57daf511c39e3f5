"""Assessments that need no timing: past vulnerabilities, and the effort of a port."""
