"""ICU's messages, as in `You have {n, plural, one {# dog} other {# dogs}}.`, and Flutter's variant of them."""

import dataclasses
import functools
import re

from nmt_tf.formats.dialects.apostrophes import curled, curled_if
from nmt_tf.formats.dialects.grammar import Choice, Dialect, Malformed, Reader, enclosed, kept, plain, rule
from nmt_tf.formats.dialects.plurals import CATEGORIES, counts_by_category, for_any_count, target_forms
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.inline_codes import Code, CodeKind, Fragment, Part

_HEAD = r"\{\s*(?P<name>[\w.]+)\s*,\s*(?P<kind>plural|select|selectordinal)\s*,(?P<offset>\s*offset:\s*\d+)?"
_BRANCH = re.compile(r"\s*(=-?\d+|[\w-]+)\s*\{")
_END = re.compile(r"\s*\}")
# After a letter, as in d'{name}, the writer meant an apostrophe.
_QUOTATION = r"'[{}<>#|]+'|(?<!\w)'[{}<>#|][^']*+(?:''[^']*+)*'"
_TOKENS = re.compile(rf"''|{_QUOTATION}|(?P<opens>\{{)|(?P<closes>\}})")
_FLUTTERS_NAMES = {"=0": "zero", "=1": "one", "=2": "two"}


def has_choices(text: str) -> bool:
    return "{" in text and bool(re.search(_HEAD, text))


def _choice(is_flutter: bool, head: re.Match[str], reader: Reader) -> tuple[Fragment, int]:
    text, place, branches = head.string, head.end(), {}
    while branch := _BRANCH.match(text, place):
        (branches[branch[1]],), place = enclosed(text, branch.end(), _TOKENS)
    if not (branches and (end := _END.match(text, place))):
        raise Malformed
    counts, number = head["kind"] != "select", None
    if counts and "other" in branches and counts_by_category(reader.languages[1]):
        reshaped = _flutters_branches if is_flutter else _branches
        branches = reshaped(branches, reader.languages, head["kind"] == "selectordinal")
    if counts and not is_flutter:  # its name is how a further choice must write it, where # is another number
        number = Code(CodeKind.NUMBER, "#", "" if head["offset"] else f"{{{head['name']}}}", head["name"])
    first, *others = (f" {key} {{" for key in branches)
    frame = [head[0] + first, *(f"}}{other}" for other in others), "}}"]
    parts = [reader.inside(branch, number) for branch in branches.values()]
    choice = Choice(frame, parts, counts, functools.partial(_taken_in, bool(number)))
    return [Code(CodeKind.WORD, choice, id=head["name"])], end.end()


def _taken_in(has_number: bool, part: Part) -> Part | None:
    if isinstance(part, str):
        return None if has_number and re.search("(?<!&)#", part) else part
    if isinstance(part.data, Choice):
        return part
    if part.data == "#":
        return dataclasses.replace(part, data=part.name) if part.name else None
    return None if has_number and "#" in part.data and part.data[0] != "'" else part


def _branches(branches: dict[str, str], languages: Languages, is_ordinal: bool) -> dict[str, str]:
    exact = {key: text for key, text in branches.items() if key.startswith("=")}
    forms = target_forms(branches, languages, is_ordinal, [int(key[1:10]) for key in exact])
    if "=1" in exact and counts_by_category(languages[1], is_ordinal).get("one") == [1, 0] and "one" not in branches:
        forms.pop("one", None)  # it would repeat "other", and Flutter would show it in place of =1
    if not is_ordinal and "one" in branches and "one" in forms and forms["one"].category == "other":
        exact.setdefault("=1", branches["one"])  # "a dog" cannot serve 21, as Russian's "one" must, but it can serve 1
    return exact | {category: form.text for category, form in forms.items()}


def _flutters_branches(branches: dict[str, str], languages: Languages, is_ordinal: bool) -> dict[str, str]:
    """To Flutter, =1 is another name for "one". That branch serves 1, and also the rest of its category."""
    keys = {_FLUTTERS_NAMES.get(key, key): key for key in branches}
    texts = {category: branches[key] for category, key in keys.items()}
    forms = {category: form.text for category, form in target_forms(texts, languages, is_ordinal).items()}
    for count, category in enumerate(_FLUTTERS_NAMES.values()):
        if category in texts:
            serves_more = set(counts_by_category(languages[1], is_ordinal).get(category, ())) - {0, count}
            text = for_any_count(texts[category], texts["other"]) if serves_more else texts[category]
            forms[category] = texts["other"] if text is None else text
    return {keys.get(category, category): forms[category] for category in CATEGORIES if category in forms}


def _number(found: re.Match[str], reader: Reader) -> tuple[Fragment, int]:
    return [dataclasses.replace(reader.number) if reader.number else "#"], found.end()


def _spelled(parts: list[Part], source: str) -> list[Part]:
    return curled_if("'[{}<>#|']", parts, "}" if has_choices(source) else "")


_QUOTING = plain(r"(?<=[\w}>])''|''(?=[\w{<#])", "'"), kept(f"''|{_QUOTATION}")
ICU = Dialect(
    (rule(_HEAD, functools.partial(_choice, False)), rule("(?<!&)#", _number), *_QUOTING),
    spelled=_spelled,
)
# A setting outside the file says whether Flutter takes an apostrophe for a quotation mark.
FLUTTER = Dialect(
    (rule(_HEAD, functools.partial(_choice, True)), *_QUOTING), spelled=lambda parts, source: curled(parts)
)
