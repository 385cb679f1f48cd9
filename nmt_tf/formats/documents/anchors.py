"""Keeping the ids of headings.

A generator makes a heading's id from its words, so a translated heading states the id that it had. No link need then
change, in its own page, in the other pages of its folder, or on other sites.
"""

import collections
import contextlib
import functools
import re
import unicodedata
import urllib.parse
from collections.abc import Callable, Sequence
from typing import NamedTuple

import regex

from nmt_tf.formats.documents.markdown_blocks import Block
from nmt_tf.formats.documents.markdown_inline import tokens_of
from nmt_tf.formats.documents.markdown_text import Page
from nmt_tf.formats.documents.sites import Generator
from nmt_tf.formats.edits import Edit, insertion

_OWN_ID = re.compile(r"(?:\{:?|\{/\*|<!--)(?:[^{}]*\s)?(?:#[\w-]|id=)[^{}]*(?:\}|-->)$")
_TRAILING_ATTRIBUTES = re.compile(r"\{(?=\s*(?:\.|[\w-]+=)[^{}]*\}$)")
_STATED_ID = re.compile(r"""\s(?:id|name)=["']?([^\s"'>]+)|^\(([^()\n]+)\)=""", re.MULTILINE)
_LINK = re.compile(r"(?:\(|: |project:)<?([^\s()<>#]*)#([^\s()<>]+)")

Slug = Callable[[str], str]


def _as_github(title: str) -> str:
    return regex.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")


def _as_python_markdown(title: str) -> str:
    in_ascii = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
    return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", in_ascii).strip().lower())


def _as_pandoc(title: str) -> str:
    return re.sub(r"^[\W\d_]+", "", "-".join(regex.sub(r"[^\w\s.-]", "", title.lower()).split())) or "section"


class Anchored(NamedTuple):
    label: Edit | None  # an insertion before the heading
    heading: str


def anchors(headings: Sequence[Block], text: str, page: Page) -> dict[int, Anchored]:
    """For the headings whose ids would change, by where they start in the page's `text`."""
    if not any(heading.written for heading in headings):
        return {}
    generator, first, anchored = page.site.generator, headings[0], {}
    headings = [heading for heading in headings if not _OWN_ID.search(heading.content)]
    rules: list[tuple[Slug, str]] = [(_as_pandoc if generator == Generator.QUARTO else _as_github, "-")]
    if generator == Generator.OTHER:
        rules.append((_as_python_markdown, "_"))
    before = _ids([_words(heading.content, page) for heading in headings], rules)
    after = _ids([_words(heading.written or heading.content, page) for heading in headings], rules)
    stated = {found[1] or found[2] for found in _STATED_ID.finditer(text)}
    linked = functools.cache(lambda: _linked_ids(text, page))
    for heading, old, new in zip(headings, before, after, strict=True):
        lost = [*dict.fromkeys(one for one, other in zip(old, new, strict=True) if one not in ("", other))]
        if not (lost := [own for own in lost if own not in stated]):
            continue
        # MyST's labels hold for the whole site, and might clash. A page's title is also shown in menus, and a link
        # to it leads to the top of the page anyway.
        is_title = heading is first and text[max(0, heading.start - 3) : heading.start].lstrip("\n") == "# "
        if not (generator == Generator.MYST or is_title) or linked() & set(lost):
            anchored[heading.start] = _anchored(heading, lost, text, generator)
    return anchored


def _anchored(heading: Block, ids: list[str], text: str, generator: Generator) -> Anchored:
    written = heading.written or heading.content
    opening = text[text.rfind("\n", 0, heading.start) + 1 : heading.start]
    if generator == Generator.MYST:
        prefix = opening.partition("#")[0]
        label = f"({ids[0]})=\n{re.sub('[^>]', ' ', prefix)}"
        return Anchored(insertion(heading.start - len(opening) + len(prefix), label), heading.written)
    if generator == Generator.DOCUSAURUS:  # where the page's title has no id
        return Anchored(None, written if opening.count("#") == 1 else f"{written} \\{{#{ids[0]}}}")
    if generator in (Generator.HUGO, Generator.QUARTO):  # Hugo would leave HTML out
        merged, count = _TRAILING_ATTRIBUTES.subn(f"{{#{ids[0]} ", written)
        return Anchored(None, merged if count else f"{written} {{#{ids[0]}}}")
    return Anchored(None, "".join(f'<a id="{own}"></a>' for own in ids) + written)


def _words(markdown: str, page: Page) -> str:
    words = []
    for token in tokens_of(markdown, page.references):
        source = token.meta.get("source", "")
        if token.type in ("text", "text_special", "softbreak"):
            words.append(token.content if token.type != "softbreak" else " ")
        elif token.type in ("backticks", "emoji", "formula", "word", "autolink", "sup", "sub"):
            words.append(re.sub(r"</?\w+>", "", source) if token.type == "word" else source.strip("` "))
    return "".join(words).strip()


def _ids(titles: Sequence[str], rules: Sequence[tuple[Slug, str]]) -> list[list[str]]:
    """For each title, its id by each rule. A title that comes again gets a number."""
    seen, ids = collections.Counter[tuple[Slug, str]](), []
    for title in titles:
        own = []
        for rule, separator in rules:
            count = seen[rule, slug := rule(title)]
            own.append(f"{slug}{separator}{count}" if count and slug else slug)
            seen[rule, slug] += 1
        ids.append(own)
    return ids


def _linked_ids(text: str, page: Page) -> set[str]:
    """Those that links name in this page, from itself or from the other pages of its folder or its MyST site."""
    path, root = page.path.absolute(), page.site.root if page.site.generator == Generator.MYST else None
    linked = {own for address, own in _LINK.findall(text) if not address}
    for other in root.rglob("*.md") if root else path.parent.glob("*.md"):
        with contextlib.suppress(OSError):
            if other.is_file() and f"{path.name}#".encode() in (content := other.read_bytes()):
                links = _LINK.findall(content.decode(errors="replace"))
                linked |= {own for address, own in links if address.rpartition("/")[2] == path.name}
    return set(map(urllib.parse.unquote, linked))
