"""Compare trained runs on one test set: tables here, and a page that adds learning curves and examples.

Significance is measured against the first run.
"""

import dataclasses
import sys
from typing import Any

from nmt_tf.cli.command import ARGUMENTS, Command
from nmt_tf.cli.process import start_tensorflow
from nmt_tf.cli.streams import output_stream, require_page_name
from nmt_tf.config.data import COLUMNS_HELP, PAIRS_HELP, SHEET_HELP
from nmt_tf.config.options import Options, option
from nmt_tf.errors import UserError
from nmt_tf.files import user_path


@dataclasses.dataclass(frozen=True)
class _Options(Options):
    """Comparison"""

    output: str = option("comparison.html", "Where the page goes.")
    split: str = option("test", "Which of the runs' sets to use. Choose settings on valid.", choices=("test", "valid"))
    examples: int = option(10, "Sentences shown, of those where the runs differ most.", minimum=0, maximum=200)


@dataclasses.dataclass(frozen=True)
class _TestSet(Options):
    """A test set in place of the runs' own"""

    test_source: str = option("", "Text, one sentence a line.")
    test_target: str = option("", "Its translation, line by line.")
    test: str = option("", f"Test {PAIRS_HELP}")
    columns: str = option("", COLUMNS_HELP)
    sheet: str = option("", SHEET_HELP)


def _compare(given: dict[str, Any]) -> None:
    from nmt_tf.analysis.entrants import common_pairs, find_entrants
    from nmt_tf.scoring.metrics import Scorer

    options, test_files = _Options.pick(given), _TestSet.among(given)
    if len(given[ARGUMENTS]) < 2:
        raise UserError("give two or more run folders; see --help")
    for name in ("columns", "sheet"):
        if name in test_files and not test_files.get("test"):
            raise UserError(f"--{name} goes with --test; give both")
    if test_files and options.split == "valid":
        raise UserError("give either --split=valid or test files, not both")
    require_page_name(options.output)
    for name, value in test_files.items():
        if not value:
            raise UserError(f"--{name} is empty; give it a value, or remove it")
    entrants = find_entrants([user_path(name) for name in given[ARGUMENTS]])
    pairs = common_pairs(entrants, options.split, test_files)
    scorer = Scorer(max(entrant.config.data.target_lang for entrant in entrants))  # the runs agree, or name none
    with output_stream(options.output) as page:
        start_tensorflow()

        from nmt_tf.analysis.comparison import compare
        from nmt_tf.analysis.comparison_page import comparison_page
        from nmt_tf.analysis.comparison_tables import tables

        comparison = compare(entrants, pairs, scorer, options.examples)
        page.write(comparison_page(comparison).encode(errors="replace"))
    print(*tables(comparison), *comparison.warnings, sep="\n\n")
    print(f"Wrote {options.output}.", file=sys.stderr)


_COMMAND = Command("nmt_tf.compare", __doc__, (_Options, _TestSet), _compare, arguments="RUN RUN ...")

if __name__ == "__main__":
    sys.exit(_COMMAND.run(sys.argv[1:]))
