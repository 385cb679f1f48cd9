"""Score translations with BLEU, chrF and TER, each with its 95% interval and sacrebleu's signature.

A language model gets its perplexity on --test, which may be plain text.
"""

import json
from typing import Any

import nmt_tf
from nmt_tf.cli.command import Command
from nmt_tf.config.search import SearchConfig
from nmt_tf.config.translating import EvaluationOptions, ServerOptions


def _evaluate(given: dict[str, Any]) -> None:
    scores = nmt_tf.score_files(**given)
    print(json.dumps(scores) if given.get("json") else scores)


COMMAND = Command("nmt_tf.evaluate", __doc__, (EvaluationOptions, ServerOptions, SearchConfig), _evaluate)
