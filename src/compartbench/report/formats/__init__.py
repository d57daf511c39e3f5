"""Output formats.

Each module has `render(analyses, output)`, `render_paper(report, output)` and
`render_table(table)`, which give the text.
"""
