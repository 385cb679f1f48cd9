"""Marks: superscripts, subscripts, references to notes and lists of attributes. Each belongs right after its base.

A model would take `10<sup>6</sup>` for two numbers, so a symbol and its marks become one word that it only copies.
A mark after a real word, as in `confirmed<sup>3</sup>`, is unseen, and goes back onto a word of the translation.
"""

import re

from nmt_tf.formats.inline_codes import Code, CodeKind, Fragment, Part, joined, kind_of, text_of, ungrouped

RAISED, LOWERED = "sup", "sub"  # names of codes, as in HTML
ATTACHED = "attached"  # the name of a code that follows its base, but never makes a symbol of it
_LONGEST_BASE = 40
_LETTER = r"[^\W_\u0e00-\U0003ffff]"  # or a digit, of a script with spaces
_BASE = re.compile(rf"(?:\([^\s()]+\)|{_LETTER}+(?:[.,]\d+)*)?\Z")
_LETTERS = re.compile(f"{_LETTER}*")
_WORD = re.compile(r"[^\W\d_]{3,}")

Bases = dict[Part, str]  # by the first code of a mark: the word that it follows, or "" for a sign


def is_mark(pair: Fragment, before: Part) -> bool:
    """Whether a pair holds an exponent, an index or a note's number. Words in small print are still translated."""
    has_base = bool(before[-1:].strip()) if isinstance(before, str) else before.kind in (CodeKind.CLOSES, CodeKind.WORD)
    return _name(pair[0]) in (RAISED, LOWERED) and len(_WORD.findall(text_of(pair))) <= has_base


def with_bases(items: Fragment) -> tuple[list[Part], Bases]:
    """A mark on a symbol or on a code becomes one code with it. The bases are those of the other marks."""
    runs: list[list[Part]] = []  # each becomes one item
    bases: Bases = {}
    is_in_symbol = False
    for item in items:
        names, last = _names(item), runs[-1][-1] if runs else " "
        if isinstance(item, str):
            rest = _LETTERS.sub("", item, count=1) if is_in_symbol else item  # the O of H₂O
            if rest != item:
                runs[-1].append(item.removesuffix(rest))
            runs += [[rest]] if rest else []
            is_in_symbol &= not rest
        elif names and (is_in_symbol or kind_of(last) in (CodeKind.WORD, CodeKind.CLOSES, CodeKind.UNSEEN)):
            runs[-1].append(item)
        elif names and isinstance(last, str) and not last[-1].isspace():
            base = _BASE.findall(last[-_LONGEST_BASE:])[0]
            if is_in_symbol := _is_symbol(base, names):
                runs[-1:] = [last.removesuffix(base)], [base, item]
            else:
                bases[next(ungrouped([item]))] = base
                runs.append([item])
        else:
            runs.append([item])
            is_in_symbol = False
    return joined(map(_as_one, runs)), bases


def on_their_bases(items: Fragment, bases: Bases) -> list[Part]:
    """In a translation, a mark goes onto its own word if that was copied, or else onto the word before it."""
    result: list[Part] = [""]  # texts, with a code between each two
    for item in joined(items):
        result[-1:] = [item] if isinstance(item, str) else [result[-1], item, ""]
    for place in range(1, len(result), 2):
        if (base := bases.get(next(ungrouped([result[place]])))) is not None:
            before, after = str(result[place - 1]), str(result[place + 1])
            text = before.rstrip(" ") + after if re.match(r"[ .,)]", after) else before + after
            copies = [found.end() for found in re.finditer(rf"(?<!\w){re.escape(base)}(?!\w)", text)] if base else []
            cut = copies[0] if len(copies) == 1 else len(before.rstrip())
            if not cut and place == 1 and (first_word := re.search(r"\w+", text)):
                cut = first_word.end()
            result[place - 1], result[place + 1] = text[:cut], text[cut:]
    result[0] = str(result[0]).lstrip(" ")
    return joined(result)


def _name(part: Part) -> str:
    return "" if isinstance(part, str) else part.name.strip("<>")


def _names(item: Part) -> set[str]:
    """Of its codes, if it is a mark."""
    names = set(map(_name, ungrouped([item]))) if kind_of(item) == CodeKind.UNSEEN else set()
    return names if names & {RAISED, LOWERED, ATTACHED} else set()


def _is_symbol(base: str, names: set[str]) -> bool:
    if not base or names & {ATTACHED, "a"}:  # a raised link leads to a note
        return False
    return LOWERED in names or not (base.isalpha() and _WORD.search(base))


def _as_one(run: list[Part]) -> Part:
    first, parts = run[0], list(ungrouped(run))
    if len(run) == 1:
        return first
    if isinstance(first, str):
        return Code(CodeKind.WORD, parts=parts)
    return Code(first.kind, name=first.name, parts=parts, is_fixed=first.is_fixed)
