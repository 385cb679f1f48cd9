"""Where the texts of a Markdown page are. markdown-it finds the blocks, with the rules of `markdown_rules`."""

import dataclasses
import enum
import functools
import itertools
import re
from pathlib import Path

from markdown_it.token import Token

from nmt_tf.errors import UserError
from nmt_tf.formats.documents.sites import Site
from nmt_tf.formats.text_file import MAX_DEPTH, too_deep

_SPACES = " \t\n"  # a line that holds only a no-break space is not blank


class Kind(enum.Enum):
    PARAGRAPH = enum.auto()
    HEADING = enum.auto()
    PHRASE = enum.auto()  # Markdown that is part of a line, as a cell or the title of a box is
    VALUE = enum.auto()  # of an attribute or a setting, where nothing can be escaped
    HTML = enum.auto()
    GRID = enum.auto()  # a table whose columns are drawn, so that no cell may change its width


@dataclasses.dataclass(slots=True)
class Block:
    kind: Kind
    content: str  # without the prefixes of its lines
    start: int = 0
    length: int = 0  # in the page, with those prefixes
    line: int = 1
    prefix: str = ""  # what begins each of its lines after the first, such as "> "
    ends_at: str = ""  # signs that would end it early, such as a cell's |
    written: str = ""  # its translation


class Outline(list[Token]):
    """Takes markdown-it's tokens, and keeps only the `blocks`, as a large page's tokens would fill the memory."""

    def __init__(self, path: Path, text: str, site: Site) -> None:
        super().__init__()
        self.site, self.blocks = site, list[Block]()
        self.never_closed: set[tuple[str, int]] = set()  # so that the rest of the page is not searched again and again
        self._path, self._text, self._container = path, text, ""

    @functools.cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self._text)), len(self._text) + 1]

    def append(self, token: Token) -> None:
        self.finish_token()  # a rule fills a token in after it has added it
        super().append(token)

    def finish_token(self) -> None:
        if not self:
            return
        token = self.pop()
        if token.level >= MAX_DEPTH:
            raise too_deep(self._path, token.map[0] + 1 if token.map else 0)
        if token.map and token.content.strip(_SPACES) and token.type in ("inline", "html_block"):
            in_text = Kind.HEADING if self._container == "heading_open" else Kind.PARAGRAPH
            self._add(Kind.HTML if token.type == "html_block" else in_text, token.content.strip(_SPACES), token.map[0])
        self._container = token.type

    def _add(self, kind: Kind, content: str, first: int) -> None:
        """markdown-it gives the lines of a paragraph, but not its columns."""
        lines = content.split("\n")
        starts = self._line_starts[first : first + len(lines) + 1]
        sources = [self._text[start : end - 1] for start, end in itertools.pairwise(starts)]
        columns = [source.rfind(line.strip(_SPACES)) for source, line in zip(sources, lines, strict=True)]
        if min(columns) < 0:
            raise UserError(f"{self._path}, line {first + 1}: its text cannot be told from its markup", "simplify it")
        prefix = ""
        if later := next((number for number in range(1, len(lines)) if lines[number].strip(_SPACES)), 0):
            indent = lines[later].removesuffix(lines[later].lstrip(_SPACES))
            prefix = sources[later][: columns[later]].removesuffix(indent)
        start, end = starts[0] + columns[0], starts[-2] + columns[-1] + len(lines[-1].strip(_SPACES))
        ends_at = "#" if kind == Kind.HEADING and "#" in sources[0][: columns[0]] else ""
        self.blocks.append(Block(kind, content, start, end - start, first + 1, prefix, ends_at))
