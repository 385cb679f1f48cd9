"""The grammar of printf's directives, such as %s, %2$-8.3lf and %(name)d. Every pattern suits both RE2 and `re`.

Stored runs were trained on text that `IN_TEXT`, `IN_TEXT_NARROW` and `NUMBER` had read, so what those match is fixed.
"""

ARGUMENT = r"\d+\$|\(\w+\)"  # by position, or by name as in Python
FLAGS = "-+#0'I"  # for use inside the brackets of a pattern
WIDTH = r"\d+|\*"
PRECISION = rf"\.(?:{WIDTH})"
LENGTH = "hh?|ll?|[zjtL]"
MACRO = r"<PRI\w+>"  # gettext's spelling of C's PRIu64 and its like, which stand for a length and a conversion


def _start(argument: str = ARGUMENT, flags: str = FLAGS) -> str:
    return rf"%(?:{argument})?[{flags}]*(?:{WIDTH})?"


def _end(conversions: str, length: str = LENGTH) -> str:
    return rf"(?:{PRECISION})?(?:{MACRO}|(?:{length})?(?:{conversions}))"


# In a string that is declared to be a format, every % starts a directive.
DECLARED = _start(rf"{ARGUMENT}|\([^()]*\)", f"{FLAGS} ") + _end("[a-zA-Z@]", f"{LENGTH}|q")

# In any other text, "5% of" and "%age" hold none. So a space is no flag, and only the commonest may run into a word.
IN_TEXT = _start() + _end(r"[sd@]|[iufg][a-zA-Z]?\b|[a-zA-Z]\b")

# What the policies without slots know: fewer flags, lengths and conversions. After a precision, a unit may follow.
IN_TEXT_NARROW = _start(flags="-+#0") + (
    rf"(?:{PRECISION}[lL]?[sdfeg]|{MACRO}|(?:\.\d+)?(?:hh?|ll?|[zjL])?(?:[sd@]|[iufFeEgGxXocpr]\b))"
)

NUMBER = _start() + _end("[diufg]")
