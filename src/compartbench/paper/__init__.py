"""Fills a paper's layout from analysed runs, and judges the paper's claims."""
