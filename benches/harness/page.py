"""The tables of the performance page, each of which follows a comment that names it."""

import re

Table = list[list[str]]
"""Rows of cells, the headings first."""


def markdown(table: Table) -> str:
    def alignment(column: int) -> str:
        return "--:" if any(re.match(r"\d", row[column]) for row in table[1:]) else "---"

    head, *rows = ("| " + " | ".join(row) + " |\n" for row in table)
    rule = "|" + "|".join(map(alignment, range(len(table[0])))) + "|\n"
    return head + rule + "".join(rows)


def find(page: str, name: str) -> re.Match[str]:
    found = re.search(rf"<!-- compare\.py: {name} -->\n\n((?:\|.*\n)+)", page)
    if not found:
        raise SystemExit(f"The page has no table after <!-- compare.py: {name} -->")
    return found


def read(page: str, name: str) -> Table:
    head, _, *rows = find(page, name)[1].splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in (head, *rows)]


def replace(page: str, name: str, table: Table) -> str:
    start, end = find(page, name).span(1)
    return page[:start] + markdown(table) + page[end:]
