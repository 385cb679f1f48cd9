"""The tokens a second that the input pipeline delivers on one core, from shards to padded batches."""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

from nmt_tf.config.run import RunConfig
from nmt_tf.corpus.store import Store
from nmt_tf.process import start_tensorflow, tune_process
from nmt_tf.runs.folder import RunFolder
from nmt_tf.training import raw_corpus
from nmt_tf.training.training_text import training_text

_EPOCHS = 4  # the first is not timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data_dir", default="", help="a local folder that holds Multi30k")
    config = RunConfig.from_options({"corpus": "multi30k", "data_dir": parser.parse_args().data_dir})
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    tune_process()
    start_tensorflow()

    from nmt_tf.data.batches import Position, TrainingBatches

    with tempfile.TemporaryDirectory() as folder:
        corpus, policy = raw_corpus.corpus_and_policy(config, RunFolder(Path(folder)), Store(), None)
    vocabulary = None
    # With a tiny sample, the policy is applied as the pairs are read, as it is for most of a large corpus.
    for name, size in {"in the sample": 10**6, "outside the sample": 10}.items():
        raw_corpus.SAMPLE = size
        text = training_text(config, policy, vocabulary, corpus, None, Store())
        vocabulary = text.vocabulary
        batches = TrainingBatches(text.mixture, vocabulary, 16384, config.data.max_length, 1)
        seconds, tokens, last = [0.0] * _EPOCHS, [0] * _EPOCHS, time.perf_counter()
        for batch, (epoch, *_) in batches.stream(Position()):
            if epoch == _EPOCHS:
                break
            _, target = (side.numpy() for side in batch)
            tokens[epoch] += int((target != vocabulary.ids.pad).sum())
            began, last = last, time.perf_counter()
            seconds[epoch] += last - began
        speed = statistics.median(count / spent for count, spent in zip(tokens[1:], seconds[1:], strict=True))
        print(f"pairs {name}: {speed:,.0f} target tokens a second, with their sources")


if __name__ == "__main__":
    main()
