"""What a confined program may use: the request, the grants, and the final `Profile`."""
