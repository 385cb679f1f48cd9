"""Slots: the reserved tokens that stand for a sentence's spans, and that a model reads and writes.

`Copy "%s" to <b>%d</b> disks` reaches the model as `Copy "⟨word 1⟩" to⟨tag 1⟩ ⟨number 1⟩⟨/tag 1⟩ disks`.
Each slot is one private-use character, and has a token of its own at the start of the vocabulary.
"""

WORDS, NUMBERS, DIGITS, PAIRS = 8, 8, 10, 6  # how many slots there are of each kind
# A slot's index. A digit that stands alone has the slot of its value, as "1 file" and "2 files" differ in grammar.
FIRST_WORD, FIRST_NUMBER, FIRST_DIGIT = 0, WORDS, WORDS + NUMBERS
FIRST_OPENING = FIRST_DIGIT + DIGITS
FIRST_CLOSING = FIRST_OPENING + PAIRS
COUNT = FIRST_CLOSING + PAIRS

_FIRST_CHARACTER = 0x10FF00
CHARACTERS = [chr(_FIRST_CHARACTER + index) for index in range(COUNT)]
# One of these separates a source from its match in the memory, and tells the model how close the match is.
SEPARATORS = [chr(_FIRST_CHARACTER + COUNT + band) for band in range(3)]
SEPARATOR_BOUNDS = (0.7, 0.8)  # the similarities at which the next separator takes over
# After the match come the words that only the match's source has, and then those that only the new source has.
REMOVED, ADDED = (chr(ord(SEPARATORS[-1]) + n) for n in (1, 2))
MATCH_PIECES = [*SEPARATORS, REMOVED, ADDED]
# These enclose a glossary term's translation, which follows its source words.
TERM_PIECES = TERM, TERM_END = [chr(ord(ADDED) + n) for n in (1, 2)]
# Placeholders and accelerators are made of these signs, so a translation may use only those that its source has.
GUARDED_SIGNS = list("%{}<>&_~$\\")

FIRST_TOKEN = 4  # the id of the first slot, which follows the padding, unknown, start and end tokens
RESERVED_PIECES = [*CHARACTERS, *GUARDED_SIGNS, *MATCH_PIECES]  # in the order of their ids; TERM_PIECES may follow

# For use inside the brackets of a pattern:
ANY = f"{CHARACTERS[0]}-{CHARACTERS[-1]}"
ANY_RESERVED = f"{CHARACTERS[0]}-{TERM_END}"
WORD_LIKE = f"{CHARACTERS[0]}-{CHARACTERS[FIRST_OPENING - 1]}"
OPENING = f"{CHARACTERS[FIRST_OPENING]}-{CHARACTERS[FIRST_CLOSING - 1]}"
CLOSING = f"{CHARACTERS[FIRST_CLOSING]}-{CHARACTERS[-1]}"

# An opening tag goes before the space, so that the word after it keeps its usual token, which begins with that space.
SPACE_AFTER_OPENING = f"(^| +)([{OPENING}]+) *", r"\2 "

_LABELS = [
    *(f"word {n + 1}" for n in range(WORDS)),
    *(f"number {n + 1}" for n in range(NUMBERS)),
    *(f"digit {n}" for n in range(DIGITS)),
    *(f"{sign}tag {n + 1}" for sign in ("", "/") for n in range(PAIRS)),
    *("far match", "near match", "close match", "removed", "added", "term", "/term"),
]


def legible(text: str) -> str:
    """With each slot written out, as in ⟨word 1⟩, for pictures and logs."""
    return text.translate({_FIRST_CHARACTER + index: f"⟨{label}⟩" for index, label in enumerate(_LABELS)})
