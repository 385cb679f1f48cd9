"""JSON catalogues, flat or nested, as i18next, Chrome's extensions, FormatJS and Flutter have them."""

import dataclasses
import json
import re

from nmt_tf.errors import UserError
from nmt_tf.formats.catalogues.base import Catalogue, Key
from nmt_tf.formats.dialects.icu import FLUTTER
from nmt_tf.formats.dialects.mediawiki import MEDIAWIKI
from nmt_tf.formats.dialects.pipes import PIPES
from nmt_tf.formats.edits import Edit, insertion
from nmt_tf.formats.kinds import ending
from nmt_tf.formats.languages import standard_tag
from nmt_tf.formats.text_file import MAX_DEPTH, too_deep

# This need only find the values of a text that the json module has accepted.
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}]|[^\s"\[\]{},:]+')
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]++|\\.)*+"?|(?P<comment>//[^\r\n]*|/\*.*?(?:\*/|\Z))', re.DOTALL)
_NOTES = ("description", "placeholders", "id", "meaning", "context", "comment")
_MESSAGES = ("message", "defaultMessage")


@dataclasses.dataclass
class _Container:
    key: Key
    start: int  # of the member whose value it is
    is_list: bool
    size: int = 0
    name: re.Match[str] | None = None  # that is waiting for its value


class JsonCatalogue(Catalogue):
    HAS_PLURALS = True

    def _read(self) -> None:
        self.strict_text = _without_comments(self.file.text)
        content, containers = self._content(), list[_Container]()
        values = list(content.values()) if isinstance(content, dict) else [None]
        # In such a file, a message's description is a note for the translator.
        self._has_notes = all(isinstance(value, dict) and value.keys() & _MESSAGES for value in values)
        is_flutter = ending(self.file.path.name) == ".arb" or "@@locale" in content
        self.dialects = [FLUTTER if is_flutter else MEDIAWIKI if "@metadata" in content else PIPES]
        for token in _TOKEN.finditer(self.strict_text):
            outer = containers[-1] if containers else None
            if token[0] in "]}":
                closed = containers.pop()
                if closed.key:
                    self._add_member(closed.key, closed.start, token.end(), not closed.size)
                continue
            if outer and not (outer.is_list or outer.name):
                outer.name = token
                continue
            key: Key = (*outer.key, json.loads(outer.name[0]) if outer.name else outer.size) if outer else ()
            start = outer.name.start() if outer and outer.name else token.start()
            if outer:
                outer.size, outer.name = outer.size + 1, None
            if token[0] in "[{":
                containers.append(_Container(key, start, token[0] == "["))
                if len(containers) > MAX_DEPTH:
                    raise too_deep(self.file.path, self.file.line_at(start))
            else:
                self._add_member(key, start, token.end(), token[0] in ('""', "null"))
                if token[0].startswith('"'):
                    self._add_value(key, token)

    def _content(self) -> dict[str, object] | list[object]:
        path = self.file.path
        try:
            content = json.loads(self.strict_text, parse_int=str)
        except json.JSONDecodeError as error:
            raise UserError(f"{path}, line {error.lineno}: not JSON ({error.msg})", "mend it") from None
        except RecursionError:
            raise too_deep(path) from None
        if not isinstance(content, dict | list):
            raise UserError(f"{path}: holds one value, and no catalogue", "give an object of keys and strings")
        return content

    def _add_value(self, key: Key, token: re.Match[str]) -> None:
        text, target = json.loads(token[0]), self.languages[1]
        if key == ("@@locale",) and target:
            self.language_edits.append(Edit(*token.span(), _literal(standard_tag(target, "_"))))
        is_about_the_file = str(key[0]).startswith(("@", "$schema"))
        if not (is_about_the_file or (self._has_notes and key[1] in _NOTES)):
            self._add_string(key, text, *token.span(), _literal)

    def comma(self, parent: Key) -> str:
        return ","

    def removal(self, key: Key, sibling: Key | None = None) -> Edit:
        """A comment between the member and its comma stays."""
        edit, (start, end, _), text = super().removal(key, sibling), self.members[key], self.file.text
        if not sibling or "," in text[edit.start : start] + text[end : edit.end]:
            return edit
        if start < self.members[sibling].start:
            comma = self.strict_text.index(",", end)
            return Edit(start, comma + 1, text[end:comma])
        comma = self.strict_text.rindex(",", 0, start)
        return Edit(comma, end, text[comma + 1 : start])

    def indent_in(self, parent: Key) -> str:
        return super().indent_in(parent) if self.children[parent] else "  "

    def addition(self, parent: Key, members: list[str]) -> Edit:
        gap = self.file.line_end + self.indent_in(parent)
        if not self.children[parent]:
            place = len(self.strict_text) - len(self.strict_text.lstrip()) + 1
            return insertion(place, ",".join(gap + member for member in members) + self.file.line_end)
        last = self.members[self.children[parent][-1]]
        gap = " " if self.file.indent_at(last.start) is None else gap
        return insertion(last.end, "".join(f",{gap}{member}" for member in members))


def _without_comments(text: str) -> str:
    """Browsers allow them in an extension's messages.json. Spaces take their place, so that nothing moves."""

    def blanked(found: re.Match[str]) -> str:
        return re.sub(r"[^\r\n]", " ", found[0]) if found["comment"] else found[0]

    return _STRING_OR_COMMENT.sub(blanked, text)


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
