"""Xcode's string catalogues, which are JSON and hold every language of each string."""

import contextlib
import copy
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nmt_tf.errors import UserError
from nmt_tf.formats.catalogues.base import Key
from nmt_tf.formats.catalogues.json_file import JsonCatalogue
from nmt_tf.formats.dialects.grammar import Syntax
from nmt_tf.formats.dialects.picking import Picker
from nmt_tf.formats.dialects.plurals import target_forms
from nmt_tf.formats.direction import OtherLanguages, check_model, require_both
from nmt_tf.formats.edits import Edit, edited, insertion
from nmt_tf.formats.entries import Entry, Format, Languages, Merged, ReadOptions, Reason, TextPairs
from nmt_tf.formats.languages import is_same, is_written_alike, matching, standard_tag
from nmt_tf.formats.text_file import read_whole

Node = dict[
    str, Any
]  # a string in one language: a "stringUnit", or "variations" and "substitutions" with further nodes

_FOR_REVIEW = "needs_review"


class _File:
    def __init__(self, path: Path) -> None:
        self.catalogue = JsonCatalogue(path, read_whole(path), ("", ""))
        content = json.loads(self.catalogue.strict_text, parse_int=lambda digits: int(digits[:100]))
        content = content if isinstance(content, dict) else {}
        if not (isinstance(content.get("sourceLanguage"), str) and isinstance(content.get("strings"), dict)):
            raise UserError(f"{path}: lacks sourceLanguage or strings", "give a string catalogue that Xcode saved")
        self.language: str = content["sourceLanguage"]
        self.entries: dict[str, Node] = content["strings"]
        self.languages: set[str] = set()
        for key in self.entries:
            with self.reading(key):
                self.languages |= self.translations(key).keys()

    @contextlib.contextmanager
    def reading(self, key: str) -> Iterator[None]:
        try:
            yield
        except (AttributeError, KeyError, TypeError, UnicodeEncodeError):
            where = f"{self.catalogue.file.path}, line {self.line(key)}"
            raise UserError(f"{where}: not a string as Xcode writes it", "mend or remove it") from None

    def line(self, key: str) -> int:
        return self.catalogue.file.line_at(self.catalogue.members["strings", key].start)

    def translations(self, key: str) -> dict[str, Node]:
        return self.entries[key].get("localizations", {})

    def source(self, key: str) -> Node:
        """Most keys are their own text."""
        return self.translations(key).get(self.language) or {"stringUnit": {"state": "new", "value": key}}

    def is_wanted(self, key: str) -> bool:
        return self.entries[key].get("shouldTranslate", True) and self.entries[key].get("extractionState") != "stale"


def _units(node: Node, path: Key = ()) -> Iterator[tuple[Key, Node]]:
    """Each has a "value", or the "values" of a set of phrases for Siri, and a "state"."""
    for name, inner in node.items():
        if name in ("stringUnit", "stringSet"):
            yield path, inner
        elif isinstance(inner, dict):
            yield from _units(inner, (*path, name))


def _texts(unit: Node) -> list[str]:
    return [text.encode().decode() for text in (unit["values"] if "values" in unit else [unit["value"]])]


def _with_target_forms(node: Node, languages: Languages) -> Node:
    """A copy. Apple takes "zero" in any language."""
    node = {name: _with_target_forms(own, languages) if isinstance(own, dict) else own for name, own in node.items()}
    forms = node.get("plural", {})
    if "other" in forms and all("stringUnit" in form for form in forms.values()):
        texts = {category: form["stringUnit"]["value"] for category, form in forms.items()}
        new = {category: form.text for category, form in target_forms(texts, languages).items()}
        new |= {"zero": texts["zero"]} if "zero" in texts and "zero" not in new else {}
        node["plural"] = {category: {"stringUnit": {"value": text}} for category, text in new.items()}
    return node


class FillableXcstrings:
    def __init__(self, path: Path, languages: Languages) -> None:
        self._file = file = _File(path)
        check_model(str(path), (file.language, ""), languages)
        if not languages[1]:
            raise UserError(f"{path}: holds many languages, and the model names none", "give --target_lang")
        self._language = _own_tag(languages[1], file.languages - {file.language})
        self.texts: list[str] = []
        self.lines: list[int] = []
        self._translations: dict[int, str] = {}
        self._open: dict[str, tuple[Node, range]] = {}  # by key: its new node, and the numbers of its texts
        for key in file.entries:
            with file.reading(key):
                earlier = _units(file.translations(key).get(self._language, {}))
                if file.is_wanted(key) and key.strip() and not any(any(_texts(unit)) for _, unit in earlier):
                    self._add(key, _with_target_forms(file.source(key), (file.language, self._language)))
        self._picker = Picker(self.texts)

    def _add(self, key: str, node: Node) -> None:
        _as_json([key, node]).encode()  # which raises for half of a surrogate pair
        if texts := [text for _, unit in _units(node) for text in _texts(unit)]:
            self._open[key] = node, range(len(self.texts), len(self.texts) + len(texts))
            self.texts += texts
            self.lines += [self._file.line(key)] * len(texts)

    def syntax(self, number: int) -> Syntax:
        return self._picker.syntax_of(self.texts[number])

    def fill(self, number: int, translation: str, note: str = "") -> str:
        self._translations[number] = translation
        return ""

    def to_bytes(self) -> bytes:
        """A string gets its translation only if every form has one."""
        edits, file = [], self._file.catalogue.file
        for key, (node, numbers) in self._open.items():
            if all(number in self._translations for number in numbers):
                translations, node = map(self._translations.get, numbers), copy.deepcopy(node)
                for _, unit in _units(node):
                    texts = [next(translations) for _ in _texts(unit)]
                    unit |= {"state": _FOR_REVIEW} | ({"values": texts} if "values" in unit else {"value": texts[0]})
                edits.append(self._setting(("strings", key, "localizations", self._language), node))
        return file.encoded(edited(file.text, edits))

    def _setting(self, key: Key, value: Node) -> Edit:
        """Adds or replaces a member, in Xcode's order and layout."""
        catalogue, parent = self._file.catalogue, key[:-1]
        siblings = catalogue.children[parent]
        if not siblings:
            return self._setting(parent, {str(key[-1]): value})
        beside = next((own for own in siblings if str(own[-1]) >= str(key[-1])), siblings[-1])
        beside = key if key in catalogue.members else beside
        (start, end, _), gap = catalogue.members[beside], catalogue.gap_before(beside)
        member = f"{_as_json(key[-1])} : {_as_json(value)}".replace("\n", gap.removeprefix(","))
        if beside == key:
            return Edit(start, end, member)
        return insertion(start, member + gap) if str(beside[-1]) > str(key[-1]) else insertion(end, gap + member)


def _own_tag(language: str, present: set[str]) -> str:
    """As the file already has it, such as zh-Hans for zh. But pt-BR is added beside pt."""
    tag = standard_tag(language, "-")
    found = [own for own in matching(tag, present) if is_written_alike(tag, own) and ("-" in own or "-" not in tag)]
    return found[0] if len(found) == 1 else tag


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2, separators=(",", " : "), sort_keys=True)


def _read(path: Path, options: ReadOptions) -> Iterator[Entry]:
    file = _File(path)
    others, (source, target) = sorted(file.languages - {file.language}), options.languages
    source = source or (file.language if not is_same(target, file.language) else "")
    sides = [matching(code, [file.language, *others]) if code else others for code in (source, target)]
    if any(len(side) != 1 for side in sides) or sides[0] == sides[1]:
        raise OtherLanguages(
            f"{path}: has {', '.join([file.language, *others])}", "give two of those as --source_lang and --target_lang"
        )
    for key in file.entries:
        with file.reading(key):
            nodes = file.translations(key) | {file.language: file.source(key)}
            sources, targets = (dict(_units(nodes.get(side[0], {}))) for side in sides)
            entries = [_entry(file, key, unit, targets.get(place)) for place, unit in sources.items()]
        yield from entries


def _entry(file: _File, key: str, source: Node, target: Node | None) -> Entry:
    line, text = file.line(key), "".join(_texts(source)[:1])
    if not (target and (translation := "".join(_texts(target)[:1]))):
        return Entry(line, text, "", Reason.UNTRANSLATED)
    is_draft = _FOR_REVIEW in (source.get("state"), target.get("state"))
    return Entry(line, text, translation, Reason.FUZZY if is_draft else Reason.NONE)


def _merge(source_path: Path, path: Path) -> Merged:
    """A string that the source lacks becomes stale, as Xcode makes it. One that changed loses its translations."""
    source, file = _File(source_path), _File(path)
    entries, obsolete, displaced = dict(file.entries), list[Entry](), list[Entry]()
    for key in file.entries.keys() - source.entries.keys():
        with file.reading(key):
            obsolete += _translated(file, key, 0) if file.is_wanted(key) else []
            entries[key] = entries[key] | {"extractionState": "stale"}
    for key, entry in source.entries.items():
        if key not in file.entries:
            entries[key] = entry
            continue
        with source.reading(key), file.reading(key):
            old, new = ([_texts(unit) for _, unit in _units(own.source(key))] for own in (file, source))
            if old != new:
                displaced += _translated(file, key, source.line(key))
                entries[key] = entry
                continue
            entries[key] = {name: own for name, own in entries[key].items() if name != "extractionState"} | entry
            if translations := source.translations(key) | file.translations(key):
                entries[key]["localizations"] = translations
    if entries == file.entries:
        return Merged(None)
    text = file.catalogue.file
    start, end, _ = file.catalogue.members["strings",]
    member = f'"strings" : {_as_json(entries)}'.replace("\n", f"{text.line_end}  ")
    return Merged(
        text.encoded(edited(text.text, [Edit(start, end, member)]), "backslashreplace"), obsolete, (), displaced
    )


def _translated(file: _File, key: str, line: int) -> Iterator[Entry]:
    """Its translations into every language."""
    source = "\n".join(text for _, unit in _units(file.source(key)) for text in _texts(unit))
    for language, node in file.translations(key).items():
        for _, unit in _units(node) if language != file.language else ():
            reason = Reason.FUZZY if unit.get("state") == _FOR_REVIEW else Reason.NONE
            yield Entry(line, source, "\n".join(_texts(unit)), reason)


def _write(path: Path, pairs: TextPairs, languages: Languages) -> None:
    codes = [standard_tag(language, "-") for language in require_both(languages, "a string catalogue")]
    strings = {}
    for number, pair in enumerate(pairs, 1):
        units = ({"stringUnit": {"state": "translated", "value": text}} for text in pair)
        strings[f"{number:09}"] = {"localizations": dict(zip(codes, units, strict=True))}
    path.write_text(_as_json({"sourceLanguage": codes[0], "strings": strings, "version": "1.0"}), encoding="utf-8")


XCSTRINGS = Format((".xcstrings",), _read, _write, open_for_filling=FillableXcstrings, merge=_merge)
