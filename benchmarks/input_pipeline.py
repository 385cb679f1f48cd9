"""The tokens a second that the input pipeline delivers on one core, from raw text to padded batches."""

import argparse
import os
import statistics
import time

from nmt_tf.config.data import DataConfig
from nmt_tf.corpus.loading import load_corpus
from nmt_tf.data.mixture import Mixture, NamedPairs
from nmt_tf.process import start_tensorflow, tune_process
from nmt_tf.text.vocabulary import learn_vocabulary

_EPOCHS = 4  # the first is not timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data_dir", default="", help="a local folder that holds Multi30k")
    config = DataConfig(corpus="multi30k", data_dir=parser.parse_args().data_dir)
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    corpus = load_corpus(config)
    vocabulary = learn_vocabulary(corpus.train, config.vocab_size)
    tune_process()
    start_tensorflow()

    from nmt_tf.data.batches import Position, TrainingBatches

    for batch_tokens in (2048, 16384):
        batches = TrainingBatches(
            Mixture.of([NamedPairs("", corpus.train)], [], [], 0), vocabulary, batch_tokens, config.max_length, 1
        )
        seconds, tokens, last = [0.0] * _EPOCHS, [0] * _EPOCHS, time.perf_counter()
        for batch, (epoch, _) in batches.stream(Position()):
            if epoch == _EPOCHS:
                break
            _, target = (side.numpy() for side in batch)
            tokens[epoch] += int((target != vocabulary.ids.pad).sum())
            began, last = last, time.perf_counter()
            seconds[epoch] += last - began
        speed = statistics.median(count / spent for count, spent in zip(tokens[1:], seconds[1:], strict=True))
        print(f"batches of {batch_tokens:,}: {speed:,.0f} target tokens a second, with their sources")


if __name__ == "__main__":
    main()
