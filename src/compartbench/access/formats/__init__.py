"""One module for each format that a profile is exported in. Each has `render(Request)`."""
