"""Which site generator a Markdown page is written for.

Most of their syntax is read in every page, as it means nothing else. Only where they disagree must one be chosen.
"""

import contextlib
import enum
import re
from pathlib import Path
from typing import NamedTuple

from nmt_tf.formats.kinds import ending


class Generator(enum.Enum):
    DOCUSAURUS = enum.auto()
    HUGO = enum.auto()
    MYST = enum.auto()
    QUARTO = enum.auto()
    OTHER = enum.auto()  # GitHub, MkDocs, Jekyll and the rest


class Site(NamedTuple):
    generator: Generator = Generator.OTHER
    is_mdx: bool = False  # so indentation makes no code, and the inside of an element is Markdown
    root: Path | None = None  # the folder of the generator's settings


_SETTINGS = {  # each file, and what it must hold
    Generator.DOCUSAURUS: ([f"docusaurus.config.{own}" for own in ("js", "ts", "mjs")], b""),
    Generator.HUGO: (
        [f"{stem}.{own}" for stem in ("hugo", "config", "config/_default/hugo") for own in ("toml", "yaml")],
        b"baseurl",
    ),
    Generator.MYST: (["conf.py"], b"myst"),
    Generator.OTHER: (["mkdocs.yml", "_config.yml"], b""),
}
_SIGNS = {
    Generator.DOCUSAURUS: r"""^sidebar_(?:position|label):|^import .*["']@(?:theme|site|docusaurus)/""",
    Generator.HUGO: r"\{\{[<%]|\A\+\+\+[ \t]*\n[\w\[]|^(?:linkTitle|linktitle|weight|archetype):",
    Generator.MYST: r"^[ \t]*(?:`{3,}|:{3,})\{(?!r\}|python\}|julia\})[a-z][\w:-]+\}"
    r"|^\([\w-]+\)=$|\{(?:ref|doc|term|class|func|meth|mod)\}`",
}
_FENCED = re.compile(
    r"^[ \t>*+-]*+(?:\d+\. +)?(?P<opening>(?P<fence>`{3,}+(?!.*`)|~{3,}+).*)(?s:.*?)(?:^[ \t>]*(?P=fence)[`~ \t]*$|\Z)"
    r"|(?<![`}])`[^`\n]+`",
    re.MULTILINE,
)
_JSX = re.compile(
    r"""^import (?:.* from )?["']|^import \{|^export (?:const|default|function|let|var|\{)"""
    r"|^ {0,3}(?:</[A-Z][a-z]\w*>|<[A-Z][a-z][^<>]*/>|<[a-z][^<>]*\s(?:className=|style=\{\{\s*\w+:))",
    re.MULTILINE,
)


def site_of(path: Path, text: str) -> Site:
    """By the file's ending, the settings in the folders above it, or else the syntax that it has outside code."""
    if ending(path.name) == ".qmd":
        return Site(Generator.QUARTO)
    prose = _FENCED.sub(lambda found: found["opening"] or "", text)
    generator, root = _by_settings(path.absolute()) or (_by_signs(prose), None)
    is_mdx = ending(path.name) == ".mdx" or generator == Generator.DOCUSAURUS or bool(_JSX.search(prose))
    return Site(generator, is_mdx, root)


def _by_settings(path: Path) -> tuple[Generator, Path] | None:
    for folder in path.parents:
        for generator, (names, sign) in _SETTINGS.items():
            is_outside = folder == path.parent and generator != Generator.MYST  # as a project's README is
            if not is_outside and any(_holds(folder / name, sign) for name in names):
                return generator, folder
    return None


def _by_signs(prose: str) -> Generator:
    found = (generator for generator, signs in _SIGNS.items() if re.search(signs, prose, re.MULTILINE))
    return next(found, Generator.OTHER)


def _holds(path: Path, sign: bytes) -> bool:
    with contextlib.suppress(OSError):
        return path.is_file() and sign in path.read_bytes().lower()
    return False
