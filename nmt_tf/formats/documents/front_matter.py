"""The settings with which a page for a site generator begins, in YAML, TOML or JSON. Its titles are translated."""

import json
import re
import tomllib
from collections.abc import Iterator

import yaml

from nmt_tf.formats.control_characters import with_whole_characters
from nmt_tf.formats.documents.html_tokens import names
from nmt_tf.formats.documents.markdown_blocks import Block, Kind
from nmt_tf.formats.documents.markdown_text import MarkdownText, Page
from nmt_tf.formats.documents.passages import Passages
from nmt_tf.formats.documents.pieces import Span
from nmt_tf.formats.documents.site_tags import is_prose
from nmt_tf.formats.edits import Edit
from nmt_tf.formats.text_file import MAX_DEPTH, too_deep

_FRONT_MATTER = re.compile(
    r"""(---|\+\+\+)[ \t]*\r?\n(?=\s*(?:["'\w.-]+ *[:=]|#|\[|\1))"""
    r"""(?P<settings>(?:.*?\n)??)(?:\1|\.\.\.)[ \t]*(?=[\r\n]|\Z)"""
    r"""|(?P<json>\{[ \t]*\r?\n\s*".*?\n\})[ \t]*(?=[\r\n]|\Z)""",
    re.DOTALL,
)
_TITLES = names(  # in lower case, and without _ and -
    "abstract alt caption description excerpt headline lead linktitle menutitle navtitle pagetitle paginationlabel "
    "shorttitle sidebarlabel sidebartitle subtitle summary tagline title"
)
_TITLES_OF_PARENTS = ("parent", "grand_parent")  # by which Jekyll's themes find the page above
_TOML_SETTING = re.compile(
    r"""^[ \t]*([\w-]+)[ \t]*=[ \t]*("{3}(?s:.*?)"{3,5}|'{3}(?s:.*?)'{3,5}|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')""",
    re.MULTILINE,
)
_BEFORE_SCALAR = re.compile(r"(?:[&!]\S*\s+)*")  # an anchor or a tag

Setting = tuple[int, int, str]  # where a value is written, and what it is


class FrontMatter:
    """Adds the passages of the front matter with which `text` may begin. `end` is where that ends."""

    def __init__(self, passages: Passages, text: str, page: Page) -> None:
        found = _FRONT_MATTER.match(text)
        self.end = found.end() if found else 0
        self._titles: list[tuple[Edit, MarkdownText]] = []  # each with its source
        self.spans: list[Span] = []
        if not found:
            return
        offset, settings = found.start(str(found.lastgroup)), found[str(found.lastgroup)]
        line, done = 1, 0
        for start, end, value in _in_toml(settings) if found[1] == "+++" else _in_yaml(settings, page):
            start, end = offset + start, offset + end
            line, done = line + text.count("\n", done, start), start
            if is_prose(value := value.strip()):
                first = len(passages.texts)
                title = MarkdownText(passages, Block(Kind.VALUE, value, line=line), page)
                self._titles.append((Edit(start, end, text[start:end]), title))
                if numbers := range(first, len(passages.texts)):
                    self.spans.append(Span(start, end, numbers, "setting"))

    def edits(self) -> list[Edit]:
        changed = ((source, title) for source, title in self._titles if title.is_changed)
        return [source._replace(text=_literal(title.written(), source.text)) for source, title in changed]


def _is_title(key: str) -> bool:
    return re.sub("[_-]", "", key.lower()) in _TITLES


def _in_toml(settings: str) -> Iterator[Setting]:
    for found in _TOML_SETTING.finditer(settings):
        try:
            if _is_title(found[1]):
                yield *found.span(2), tomllib.loads(f"value = {found[2]}")["value"]
        except tomllib.TOMLDecodeError:
            continue


def _in_yaml(settings: str, page: Page) -> list[Setting]:
    """Settings that are no YAML stay as they are, as a template may stand among them."""
    found: list[Setting] = []
    keys: list[list[str] | None] = []  # for each open mapping, the key that waits for its value; None for a list
    try:
        for event in yaml.parse(settings, yaml.SafeLoader):
            if isinstance(event, yaml.CollectionEndEvent):
                keys.pop()
            elif isinstance(event, yaml.NodeEvent) and keys and (waiting := keys[-1]) is not None:
                if not waiting:
                    waiting.append(getattr(event, "value", ""))
                elif _is_title(key := waiting.pop()) or (key in _TITLES_OF_PARENTS and len(keys) == 1):
                    found += _setting(settings, event)
            if isinstance(event, yaml.CollectionStartEvent):
                keys.append([] if isinstance(event, yaml.MappingStartEvent) else None)
            if len(keys) > MAX_DEPTH:
                break
    except (yaml.YAMLError, ValueError, OverflowError):
        return []
    if len(keys) > MAX_DEPTH:
        raise too_deep(page.path)
    return found


def _setting(settings: str, event: yaml.Event) -> list[Setting]:
    if not isinstance(event, yaml.ScalarEvent) or not (event.style or _is_plain(event.value)) or event.tag:
        return []
    assert event.start_mark and event.end_mark
    source = settings[event.start_mark.index : event.end_mark.index].rstrip()
    skipped = len(source) - len(_BEFORE_SCALAR.sub("", source, count=1))
    value = with_whole_characters(event.value)
    return [(event.start_mark.index + skipped, event.start_mark.index + len(source), value)]


def _is_plain(text: str) -> bool:
    """Whether YAML reads it as a string without quotes, and not as a date or as true."""
    return yaml.resolver.Resolver().resolve(yaml.ScalarNode, text, (True, False)).endswith(":str")


def _literal(text: str, source: str) -> str:
    """Without quotes if the source has none and none are needed. JSON's quoted strings are YAML's and TOML's too."""
    if source[:1] not in "\"'|>" and re.fullmatch(r"\w(?:\w|[ '’.()/-])*", text) and _is_plain(text):
        return text
    quoted = json.dumps(text, ensure_ascii=False)
    return re.sub("[\x7f-\x9f\ufffe\uffff]", lambda found: f"\\u{ord(found[0]):04x}", quoted)
