"""Adding LiteRT to an export: the network in int8, and a second graph, of the text stages and searches around it."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from pathlib import Path

import numpy as np

from nmt_tf.config.run import RunConfig
from nmt_tf.corpus.processes import process_pool
from nmt_tf.errors import UserError
from nmt_tf.files import write_json
from nmt_tf.process import native_stderr_discarded, start_tensorflow, tune_command
from nmt_tf.vocabulary.subwords import Vocabulary


def is_convertible(config: RunConfig) -> bool:
    return config.architecture.model in ("transformer", "t5", "rnn", "convs2s")


def is_small_enough(model_files: Sequence[Path]) -> bool:
    """For LiteRT to be used unasked. The converter holds several copies of the weights."""
    return sum(file.stat().st_size for file in model_files) < 10**9


def check_convertible(config: RunConfig) -> None:
    if not is_convertible(config):
        raise UserError(f"--litert does not apply to --model={config.architecture.model}", "remove it")


@contextlib.contextmanager
def converting(model_files: Sequence[Path], common_tokens: np.ndarray | None, file: Path) -> Iterator[None]:
    """Write `file` while the block runs. The converter holds Python's lock and much memory, so it has a process."""
    pool = process_pool(1)
    try:
        conversion = pool.submit(_convert, model_files, common_tokens)
        yield
        if isinstance(error := conversion.exception(), BrokenExecutor):
            raise UserError("the conversion to LiteRT was killed", "free some memory, or give --nolitert")
        if error:
            raise UserError(
                f"LiteRT cannot convert this model ({' '.join(str(error).split())[:200]})", "give --nolitert"
            )
        file.write_bytes(conversion.result())
    finally:
        pool.shutdown(kill_workers=True)


def describe_tokens(vocabulary: Vocabulary, banned: Sequence[int], folder: Path) -> None:
    """For a program that runs the network alone."""
    ids = vocabulary.ids
    sides = {"source": vocabulary.source, "target": vocabulary.target}
    pieces = {f"{side}_pieces": list(own.all_pieces()) for side, own in sides.items()}
    special = {name: getattr(ids, name) for name in ("start", "end", "pad", "unknown")}
    write_json(folder / "tokens.json", special | {"never": ids.never_written(banned)} | pieces)
    for side, own in sides.items():
        (folder / f"{side}.spm").write_bytes(own.proto)


def _convert(model_files: Sequence[Path], common_tokens: np.ndarray | None) -> bytes:
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    tune_command()
    start_tensorflow()

    from nmt_tf.export.litert_conversion import converted
    from nmt_tf.models.ensemble import load_models

    with native_stderr_discarded():
        return converted(load_models(model_files), common_tokens)
