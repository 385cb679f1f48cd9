"""Comparing runs, from the check of what is asked to the tables and the page."""

from collections.abc import Mapping, Sequence
from typing import Any

from nmt_tf.analysis.compared_runs import common_pairs, find_runs
from nmt_tf.analysis.report import Report, with_page_written
from nmt_tf.config.analysis import ComparisonOptions, TestSetOptions
from nmt_tf.errors import UserError
from nmt_tf.files import FilePath, user_path
from nmt_tf.formats.streams import require_page_name
from nmt_tf.process import start_tensorflow
from nmt_tf.scoring.metrics import Scorer


def compare_runs(folders: Sequence[FilePath], given: Mapping[str, Any]) -> Report:
    options, test_files = ComparisonOptions.pick(given), TestSetOptions.among(given)
    if len(folders) < 2:
        raise UserError("give two or more run folders", "see --help")
    for name in ("columns", "sheet"):
        if name in test_files and not test_files.get("test"):
            raise UserError(f"--{name} goes with --test", "give both")
    if test_files and options.split == "valid":
        raise UserError("--split=valid does not go with test files", "remove one")
    require_page_name(options.output)
    for name, value in test_files.items():
        if not value:
            raise UserError(f"--{name} is empty", "give it a value, or remove it")
    runs = find_runs(list(map(user_path, folders)))
    pairs = common_pairs(runs, options.split, test_files)
    target_lang = max(compared.config.data.direction[1] for compared in runs)  # the runs agree, or name none
    scorer = Scorer(target_lang, tokenize=options.tokenize)
    start_tensorflow()

    from nmt_tf.analysis.comparison import compare
    from nmt_tf.analysis.comparison_page import comparison_page
    from nmt_tf.analysis.comparison_tables import tables

    comparison = compare(runs, pairs, scorer, options.examples)
    text = "\n\n".join([*map(str, tables(comparison)), *comparison.warnings])
    scores = {
        system.compared.name: {name.lower(): paired.score.value for name, paired in system.scores.items()}
        for system in comparison.systems
    }
    return with_page_written(Report(text, comparison_page(comparison), scores), options.output)
