"""Output formats. Each module has `render(analyses, output)`, which gives the text."""
