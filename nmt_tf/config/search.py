"""Options of decoding."""

import dataclasses

from nmt_tf.config.options import Options, option
from nmt_tf.errors import UserError

LANES = 2  # searches that run side by side for one request
MAX_ROW_BYTES = 100_000
MAX_TERM_BYTES = 200
MAX_TERM_UNITS = 20  # words and other characters


@dataclasses.dataclass(frozen=True)
class SearchConfig(Options):
    """Search (a run keeps these as its defaults; an export has them built in)"""

    beam_size: int = option(4, "Hypotheses kept by beam search; 1 is greedy.", minimum=1, maximum=256)
    length_penalty: float = option(
        1.0, "Hypotheses are ranked by log-probability / length ** this.", minimum=0, maximum=5
    )
    n_best: int = option(4, "How many alternatives are given.", minimum=1, maximum=256)
    top_k: int = option(0, "Sample among this many likeliest tokens; 0 for all.", minimum=0)
    top_p: float = option(1.0, "Sample among the likeliest tokens that hold this probability.", above=0, maximum=1)
    split_sentences: bool = option(True, "Split lines into sentences; --nosplit_sentences if each is one already.")
    protect: str = option("", "A regular expression, in RE2's syntax, for further text to keep as it is.", joint="|")
    glossary_mode: str = option(
        "inflect", "inflect lets the model fit a term into its sentence; exact forces it.", choices=("inflect", "exact")
    )
    max_source_length: int = option(128, "Text with more tokens is translated in parts.", minimum=8, maximum=4096)
    max_length_ratio: float = option(
        3.0, "A translation has at most this many tokens for each source token, plus 10.", above=0, maximum=100
    )
    stop_loops: bool = option(False, "Cut a loop short: when two tokens come a third time, go on in a new way.")
    min_output_length: int = option(1, "Tokens before a translation may end.", minimum=0)
    max_output_length: int = option(512, "Tokens at which a translation or continuation is ended.", minimum=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.protect:
            _check_pattern(self.protect)
        if self.min_output_length > self.max_output_length:
            raise UserError(
                f"--min_output_length must be at most --max_output_length={self.max_output_length}", "lower it"
            )


def _check_pattern(pattern: str) -> None:
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        compiled = re2.compile(pattern, options)
        re2.compile(f"(?:{pattern})|a", options)  # as it will be used
    except (re2.error, UnicodeError) as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise UserError(
            f"--protect={pattern} is not a pattern ({cause})", "RE2 has no look-around or back-references"
        ) from None
    if any(not found[0] for found in compiled.finditer(" a 1. ")) or compiled.fullmatch(""):
        raise UserError(f"--protect={pattern} also matches nothing at all", "write + for *, or drop the empty choice")
