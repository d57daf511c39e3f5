"""Output formats.

Each module has `render(analyses, output)` and `render_paper(report, output)`, which give the text.
"""
