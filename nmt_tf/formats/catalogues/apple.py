"""Apple's .strings files, in UTF-8 or UTF-16."""

import re

import openstep_plist

from nmt_tf.errors import UserError
from nmt_tf.formats.catalogues.base import Catalogue

# These only find the entries, whose strings openstep_plist reads.
_GAP = r"(?:\s|/\*(?:[^*]|\*(?!/))*+\*/|//[^\r\n]*+)*+"
_STRING = r'"(?:[^"\\]++|\\.)*+"|[\w$/:.-]++'
_ENTRY = re.compile(rf"(?P<key>{_STRING}){_GAP}(?:={_GAP}(?P<value>{_STRING}){_GAP})?;", re.DOTALL)
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"})


class AppleCatalogue(Catalogue):
    def _read(self) -> None:
        text, place, gap = self.file.text, 0, re.compile(_GAP)
        while (found := gap.match(text, place)) and found.end() < len(text):
            where = f"{self.file.path}, line {self.file.line_at(found.end())}"
            if not (entry := _ENTRY.match(text, found.end())):
                raise UserError(f"{where}: not an entry", 'write it as "key" = "text";')
            try:
                name, value = (_value_of(literal) for literal in (entry["key"], entry["value"] or entry["key"]))
            except (openstep_plist.ParseError, ValueError) as error:
                raise UserError(f"{where}: a string cannot be read ({error})", "mend its escapes") from None
            self._add_member((name,), *entry.span(), not value)
            if entry["value"]:
                self._add_string((name,), value, *entry.span("value"), _literal)
            else:  # the key is its own text
                self._add_string((name,), value, entry.end() - 1, entry.end(), lambda new: f" = {_literal(new)};")
            place = entry.end()


def _value_of(literal: str) -> str:
    if not literal.startswith('"'):
        return literal
    # Apple's tools take \u for \U.
    return openstep_plist.loads(re.sub(r"\\(.)", lambda found: "\\U" if found[1] == "u" else found[0], literal))


def _literal(text: str) -> str:
    return f'"{text.translate(_ESCAPES)}"'
