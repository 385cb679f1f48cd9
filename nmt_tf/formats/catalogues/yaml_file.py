"""YAML catalogues, as Rails and Symfony have them. Comments, anchors and the style of each string are kept."""

import dataclasses
import functools
import re
from collections.abc import Iterator

import yaml

from nmt_tf.errors import UserError
from nmt_tf.formats.catalogues.base import Catalogue, Key
from nmt_tf.formats.dialects.pipes import PIPES
from nmt_tf.formats.edits import Edit, insertion
from nmt_tf.formats.languages import is_language, is_same, standard_tag
from nmt_tf.formats.text_file import LINE_END, MAX_DEPTH, too_deep

_STRING, _NULL = "tag:yaml.org,2002:str", "tag:yaml.org,2002:null"
_PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")  # an anchor or a tag, before a scalar
_RESOLVER = yaml.resolver.Resolver()


@dataclasses.dataclass
class _Container:
    key: Key
    start: int  # of the member whose value it is
    is_list: bool
    is_flow: bool
    size: int = 0
    name: yaml.Event | None = None  # the event of the key that is waiting for its value


class YamlCatalogue(Catalogue):
    HAS_PLURALS = True
    dialects = (PIPES,)

    def _read(self) -> None:
        events, containers, end = list(self._events()), list[_Container](), 0
        self._language_key = self._sole_language(events)
        self._flows: set[Key] = set()
        self._anchors: dict[str, Key] = {}
        for event in events:
            outer = containers[-1] if containers else None
            if isinstance(event, yaml.CollectionEndEvent):
                closed = containers.pop()
                end = _span(event)[1] if closed.is_flow else end
                if closed.key:
                    self._add_member(closed.key, closed.start, end, not closed.size)
            elif outer and not (outer.is_list or outer.name):
                if isinstance(event, yaml.CollectionStartEvent):
                    raise self._refusal(event, "a key is a list or a mapping", "give it a name")
                outer.name = event
                self._note_anchor((*outer.key, -1), event)
            else:
                key, start = self._next_member(outer, event) if outer else ((), 0)
                self._note_anchor(key, event)
                if isinstance(event, yaml.CollectionStartEvent):
                    is_list = isinstance(event, yaml.SequenceStartEvent)
                    containers.append(_Container(key, start, is_list, bool(event.flow_style)))
                    self._flows |= {key} if event.flow_style else set()
                elif outer:
                    end = self._add_value(key, start, event, outer.is_flow)
                elif getattr(event, "value", ""):
                    raise self._refusal(event, "holds one value, and no catalogue", "write keys, as in title: Home")

    def _events(self) -> Iterator[yaml.Event]:
        """Aliases are not followed, so a file is never larger than it looks."""
        depth = documents = 0
        try:
            for event in yaml.parse(self.file.text, yaml.SafeLoader):
                depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
                documents += isinstance(event, yaml.DocumentStartEvent)
                if depth > MAX_DEPTH:
                    raise too_deep(self.file.path, _line_of(event))
                if documents > 1:
                    raise self._refusal(event, "a second document begins", "give each a file of its own")
                if isinstance(event, yaml.NodeEvent | yaml.CollectionEndEvent):
                    yield event
        except UserError:
            raise
        except (yaml.YAMLError, ValueError, OverflowError) as error:
            mark = getattr(error, "problem_mark", None)
            line = mark.line + 1 if mark else self.file.line_at(getattr(error, "position", 0))
            cause = getattr(error, "problem", None) or getattr(error, "reason", error)
            raise UserError(f"{self.file.path}, line {line}: not YAML ({cause})", "mend it") from None

    def _refusal(self, event: yaml.Event, cause: str, remedy: str) -> UserError:
        return UserError(f"{self.file.path}, line {_line_of(event)}: {cause}", remedy)

    def _sole_language(self, events: list[yaml.Event]) -> yaml.Event | None:
        """Rails puts all strings under the code of their language. That key must change, and is no part of theirs."""
        depth, outermost = 0, []
        for event in events:
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth == 1 and isinstance(event, yaml.NodeEvent):
                outermost.append(event)
            depth += isinstance(event, yaml.CollectionStartEvent)
        if len(outermost) != 2 or not isinstance(events[0], yaml.MappingStartEvent):
            return None
        (key, value), (source, target) = outermost, self.languages
        name = getattr(key, "value", "").removeprefix(":")
        is_own = is_same(source, name) or is_same(target, name) or not (source and target)
        if not (is_language(name) and is_own) or getattr(value, "value", "") not in ("", "~", "null"):
            return None
        if target and (tag := standard_tag(target, "-")) != standard_tag(name, "-"):
            literal = tag if _reads_as(tag, tag) else f'"{tag}"'  # Norwegian's no would be read as false
            self.language_edits.append(Edit(*_span(key), literal))
        return key

    def _note_anchor(self, key: Key, event: yaml.Event) -> None:
        assert isinstance(event, yaml.NodeEvent)
        if not event.anchor:
            return
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._refusal(event, f"*{event.anchor} has no anchor", f"add &{event.anchor}")
            if "<<" in key[-2:]:
                merged, group = self._anchors[event.anchor], key[: key.index("<<")]
                self.inherited[group] |= self.inherited[merged] | {own[-1] for own in self.children[merged]}
        elif event.anchor in self._anchors:
            raise self._refusal(event, f"the anchor &{event.anchor} is set twice", "rename one")
        else:
            self._anchors[event.anchor] = key

    def _next_member(self, outer: _Container, event: yaml.Event) -> tuple[Key, int]:
        first, outer.name, outer.size = outer.name, None, outer.size + 1
        name = "" if first is self._language_key else getattr(first, "value", None) or getattr(first, "anchor", None)
        return (*outer.key, name or "" if first else outer.size - 1), _span(first or event)[0]

    def _add_value(self, key: Key, member_start: int, event: yaml.Event, is_in_flow: bool) -> int:
        """Gives where it ends."""
        text, (start, end) = self.file.text, _span(event)
        end = start + len(text[start:end].rstrip())
        tag = _tag_of(event)
        if tag != _STRING or not isinstance(event, yaml.ScalarEvent):
            self._add_member(key, member_start, end, tag == _NULL)
            return end
        self._add_member(key, member_start, end, not event.value)
        is_symbol = not event.style and re.fullmatch(r":\S+", event.value)  # Ruby's
        if not is_symbol and (properties := _PROPERTIES.match(text, start, end)):
            raw = text[properties.end() : end]
            literal = functools.partial(_literal, raw, is_in_flow, self.file.line_end)
            self._add_string(key, event.value, properties.end(), end, literal)
        return end

    def comma(self, parent: Key) -> str:
        return "," if parent in self._flows else ""

    def indent_in(self, parent: Key) -> str:
        siblings = self.children[parent]
        return " " * self.file.column_at(self.members[siblings[-1]].start) if siblings else ""

    def addition(self, parent: Key, members: list[str]) -> Edit:
        if not self.children[parent]:
            braces = re.search(r"(?m)^(?:--- *)?(\{\s*\})", self.file.text)
            joined = self.file.line_end + self.file.line_end.join(members)
            return Edit(*braces.span(1), joined) if braces else super().addition(parent, members)
        end = self.members[self.children[parent][-1]].end
        if parent in self._flows:
            return insertion(end, "".join(f", {member}" for member in members))
        place = found.start() if (found := LINE_END.search(self.file.text, end)) else len(self.file.text)
        return insertion(place, "".join(self.file.line_end + self.indent_in(parent) + member for member in members))


def _span(event: yaml.Event) -> tuple[int, int]:
    assert event.start_mark and event.end_mark  # only an event that is to be written has none
    return event.start_mark.index, event.end_mark.index


def _line_of(event: yaml.Event) -> int:
    assert event.start_mark
    return event.start_mark.line + 1


def _tag_of(event: yaml.Event) -> str:
    if not isinstance(event, yaml.ScalarEvent):
        return ""
    if event.tag == "!":  # Ruby's older writer put it before strings that begin with a sign
        return _STRING
    return event.tag or _RESOLVER.resolve(yaml.ScalarNode, event.value, event.implicit)


def _reads_as(literal: str, text: str) -> bool:
    try:
        scalars = list(yaml.parse(f"key: {literal}\n", yaml.SafeLoader))[4:-3]
    except (yaml.YAMLError, ValueError, OverflowError):
        return False
    if len(scalars) != 1 or not isinstance(scalars[0], yaml.ScalarEvent):
        return False
    return _tag_of(scalars[0]) == _STRING and scalars[0].value == text


def _literal(raw: str, is_in_flow: bool, line_end: str, text: str) -> str:
    """In the style of the source's `raw` literal where that can hold `text`, and otherwise in double quotes."""
    header, *lines = LINE_END.split(raw)
    if raw[0] in "|>" and lines and not re.search(r"[\d+]", header.split()[0]):
        indent = next((line[: len(line) - len(line.lstrip(" "))] for line in lines if line.strip()), "")
        body = re.sub("\n+", "\\g<0>\n", text.rstrip("\n")) if raw[0] == ">" else text.rstrip("\n")
        candidate = line_end.join([header, *(line and indent + line for line in body.split("\n"))])
    else:
        candidate = "'{}'".format(text.replace("'", "''")) if raw[0] == "'" else text
        if raw[0] == '"' or not text.isprintable() or (is_in_flow and raw[0] != "'"):
            candidate = ""
    if candidate and _reads_as(candidate, text):
        return candidate
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=float("inf")).rstrip()
