"""A table of text, the same for the terminal and for a page."""

from typing import NamedTuple

from tabulate import tabulate


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]

    def formatted(self, style: str) -> str:
        """In one of tabulate's styles; "html" escapes the cells."""
        alignment = ["left"] + ["right"] * (len(self.header) - 1)
        return str(tabulate(self.rows, self.header, style, disable_numparse=True, colalign=alignment))

    def __str__(self) -> str:
        return "\n".join([self.title, "", self.formatted("simple"), "", *self.notes]).rstrip()
