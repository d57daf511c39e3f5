"""The kinds of item in a layout. Each module has `blocks(paper, item)`.

It raises ValueError for a fault of the layout. One whose values stand in rows and columns has
`from_grids(paper, item, grids)` instead, and the report adds what is missing and why.
"""
