"""Which dialects a string is in: by the kind of its file, by its PO flags, and by what the file's strings use."""

import re
from collections.abc import Collection, Sequence

from nmt_tf.formats.dialects import icu, java, markup, mediawiki, no_prose, pipes, placeholders, rst
from nmt_tf.formats.dialects.grammar import Dialect, Syntax

_IN_SINGLE_BRACES = re.compile(r"(?<![{%$#])\{\w+[,}]")
_LITERAL = re.compile(r"``[^`\n]+``(?!`)|\w::\Z")
_LONE_APOSTROPHE = re.compile(r"(?<!')'(?!['{}])(?<![{}]')")
_LEAST_SHARE = 0.02  # of a file's strings that show reStructuredText, if the others are to be read as that


def of_bare_text(text: str) -> Syntax:
    """For a text without a file to tell. The model's own grammar finds its placeholders and tags."""
    if icu.has_choices(text):
        return icu.ICU, markup.TAGS, markup.CODE_AND_EMOJI, placeholders.NAMES
    return [markup.CODE_AND_EMOJI] if any(rule.pattern.search(text) for rule in markup.CODE_AND_EMOJI.rules) else []


class Picker:
    def __init__(self, texts: Sequence[str], known: Collection[Dialect] = ()) -> None:
        """`texts` are all strings of a file, and `known` the dialects that its kind has."""

        def count(pattern: re.Pattern[str]) -> int:
            return sum(bool(pattern.search(text)) for text in texts)

        self._known = set(known)
        if count(mediawiki.MARK):
            self._known.add(mediawiki.MEDIAWIKI)
        if count(rst.MARK) + count(_LITERAL) > max(count(markup.MARKDOWN_MARK), _LEAST_SHARE * len(texts)):
            self._known.add(rst.RST)
        if count(_IN_SINGLE_BRACES):  # which ICU may be reading
            self._known.add(icu.ICU)
        if any("%count%" in text for text in texts):
            self._known.add(pipes.PIPES)
        patterns = [text for text in texts if java.ARGUMENT.search(text)]
        self._doubles_in_patterns = _doubling(patterns) >= 0
        self._doubles_everywhere = _doubling([text for text in texts if not java.ARGUMENT.search(text)]) > 0

    def syntax_of(self, text: str, flags: Collection[str] = ()) -> Syntax:
        declared = placeholders.declared_by(flags)
        if not (declared or no_prose.is_prose(text)):
            return [no_prose.NO_PROSE]
        percent_signs = no_prose.STRFTIME if no_prose.has_strftime(text) else placeholders.PERCENT_SIGNS
        names = *placeholders.braces_as_signs(text), placeholders.NAMES
        common = markup.TAGS, markup.ADDRESSES, percent_signs, *names, no_prose.DATE_PATTERNS
        if mediawiki.MEDIAWIKI in self._known:
            return *declared, mediawiki.MEDIAWIKI, *common
        if rst.RST in self._known or "rst-text" in flags or rst.MARK.search(text):
            return *declared, rst.RST, *common
        own = *self._of_arguments(text, flags, bool(declared)), *self._of_forms(text)
        return *declared, *own, markup.CODE_AND_EMOJI, *common, markup.MARKDOWN

    def _of_arguments(self, text: str, flags: Collection[str], is_declared: bool) -> Syntax:
        if icu.FLUTTER in self._known:
            return [icu.FLUTTER]
        if icu.has_choices(text):
            return [icu.ICU]
        if "java-format" in flags:
            return [java.MESSAGE_FORMAT]
        if java.MESSAGE_FORMAT not in self._known:
            if java.has_choices(text):
                return [java.MESSAGE_FORMAT]
            return [icu.ICU] if icu.ICU in self._known and not is_declared else []
        # Programs usually give MessageFormat only the strings that have arguments.
        if java.ARGUMENT.search(text) or "''" in text or self._doubles_everywhere:
            return [java.MESSAGE_FORMAT if self._doubles_in_patterns else java.PERHAPS_MESSAGE_FORMAT]
        return [java.LINE_BREAKS]

    def _of_forms(self, text: str) -> Syntax:
        if pipes.PIPES not in self._known:
            return []
        return [pipes.INTERVALS if "|" in text and pipes.HAS_INTERVALS.search(text) else pipes.PIPES]


def _doubling(texts: Sequence[str]) -> int:
    """How many more of them double their apostrophes than do not."""
    return sum(("''" in text) - bool(_LONE_APOSTROPHE.search(text)) for text in texts)
