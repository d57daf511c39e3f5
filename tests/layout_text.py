"""Pieces of a small layout, for the tests of papers."""

TAKE = 'experiment = "startup", metric = "launch"'

TABLE = f"""
[[items]]
name = "Table 1"
caption = "Launches"
take = {{ {TAKE}, unit = "µs" }}
rows = [{{ configuration = "plain" }}, {{ configuration = "walled" }}]
columns = [{{ title = "Time" }}, {{ title = "Overhead", compare = "overhead" }}]
published.walled = ["1.50 ± 0.0", "40"]
"""


def claim(bounds, more=""):
    take = f'{TAKE}, configuration = "walled", compare = "overhead"{more}'
    return f'[[claims]]\ntext = "C"\ntake = {{ {take} }}\n{bounds}\n'


def by_place(paper):
    return {(each["row"], each["column"]): each for each in paper["values"]}


def table(rows, columns='{ title = "Value" }', take=TAKE):
    head = '[[items]]\nname = "Table 1"\ncaption = "C"\n'
    return f"{head}take = {{ {take} }}\nrows = [{rows}]\ncolumns = [{columns}]\n"
