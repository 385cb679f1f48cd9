"""Neural machine translation: parallel text in, one SavedModel out.

    run = nmt_tf.Run("run")
    run.train(train="memory.tmx", source_lang="en", target_lang="fr")
    nmt_tf.load(run.export()).translate(["Open the file."])

The public API is what `__all__` lists, and docs/python.md shows it at work. The sub-packages are internal.
"""

import importlib
import logging
from typing import TYPE_CHECKING, Any

from nmt_tf.errors import UserError
from nmt_tf.version import __version__ as __version__

if TYPE_CHECKING:
    from nmt_tf.api import (
        Report,
        Run,
        Server,
        Translator,
        align_sentences,
        audit,
        compare_runs,
        connect,
        describe_vocabulary,
        discover_words,
        load,
        score_files,
        scores,
        translate_files,
        tune_process,
    )

__all__ = [
    "Report",
    "Run",
    "Server",
    "Translator",
    "UserError",
    "align_sentences",
    "audit",
    "compare_runs",
    "connect",
    "describe_vocabulary",
    "discover_words",
    "load",
    "score_files",
    "scores",
    "translate_files",
    "tune_process",
]

logging.getLogger(__name__).addHandler(logging.NullHandler())


def __getattr__(name: str) -> Any:
    """The API is imported at its first use, so that a command's --help need not wait for it."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("nmt_tf.api"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
