"""What each of two worker processes reads in an epoch, and whether any pair is missed or repeated.

The corpus is synthetic, and each pair begins with its serial number. The workers stream batches, but train on nothing.
"""

import argparse
import collections
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.corpus_scale import write_plain
from nmt_tf.config.cluster import Worker
from nmt_tf.config.run import RunConfig
from nmt_tf.corpus import multi30k
from nmt_tf.process import start_tensorflow, tune_process
from nmt_tf.runs.folder import RunFolder
from nmt_tf.training.training_text import TrainingText, corpus_and_policy, training_text
from nmt_tf.vocabulary.subwords import Vocabulary

_PAIRS, _BATCH_TOKENS = 1_000_000, 16_384
_KILLED_AFTER = 400  # batches


def _text(folder: Path, is_first: bool) -> TrainingText:
    files = {f"train_{side}": str(folder / side) for side in ("source", "target")}
    config, run = RunConfig.from_options(files | {"text_policy": "strip_spans"}), RunFolder(folder / "run")
    corpus, policy = corpus_and_policy(config, run, run.shards(is_first), None)
    vocabulary = None if is_first else Vocabulary.load(folder / "vocabulary")
    return training_text(config, policy, vocabulary, corpus, None, run.shards(is_first))


def _bytes_read() -> int:
    return int(Path("/proc/self/io").read_text().split()[1])


def _work(folder: Path, position: list[int], kill_after: int) -> None:
    """Stream until the epoch ends, and write down each pair's number."""
    tune_process()
    start_tensorflow()

    from nmt_tf.data.batches import Position, TrainingBatches
    from nmt_tf.training.replicas import Replicas

    replicas, text = Replicas(worker := Worker.from_environment()), _text(folder, is_first=False)
    batches = TrainingBatches(text.mixture, text.vocabulary, _BATCH_TOKENS, 200, 1, 0.0, worker, False, replicas.gather)
    decode, before, numbers = text.vocabulary.source.processor().decode, _bytes_read(), list[str]()
    for count, (batch, after) in enumerate(batches.stream(Position(*position)), 1):
        if not after.epoch:
            numbers += (source.partition(":")[0] for source in decode(batch.source.numpy()[:, :8].tolist()))
        if after.epoch or count == kill_after:
            print(json.dumps({"numbers": numbers, "bytes": _bytes_read() - before, "position": after}), flush=True)
            replicas.wait()
            os.kill(os.getpid(), signal.SIGKILL)


def _two_workers(folder: Path, position: list[int], kill_after: int = 0) -> list[dict]:
    with socket.create_server(("localhost", 0)) as one, socket.create_server(("localhost", 0)) as other:
        cluster = {"worker": [f"localhost:{free.getsockname()[1]}" for free in (one, other)]}
    command, processes = (
        [sys.executable, "-m", "benchmarks.workers", "--work", json.dumps([str(folder), position, kill_after])],
        [],
    )
    for index in range(2):
        variables = os.environ | {
            "TF_CONFIG": json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        }
        with (folder / f"result{index}").open("w") as result:
            processes.append(subprocess.Popen(command, env=variables, stdout=result))
    for process in processes:
        process.wait()
    return [json.loads((folder / f"result{index}").read_text()) for index in range(2)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data_dir", default="", help="a local copy of Multi30k")
    parser.add_argument("--work", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.work:
        _work(Path(options.work[0]), *options.work[1:])
    with tempfile.TemporaryDirectory() as name:
        write_plain(multi30k.read_split("train", "en", "de", options.data_dir), _PAIRS, folder := Path(name))
        (text := _text(folder, is_first=True)).vocabulary.save(folder / "vocabulary")
        (part,) = text.corpora[0].parts
        sources = part.shards.lines(0, part.shards.size)
        size, wanted = (
            sum(len(line) + 1 for line in sources),
            {line.partition(b":")[0].decode() for line in sources[::2]},
        )
        whole, early = _two_workers(folder, [0, 0, 0]), _two_workers(folder, [0, 0, 0], _KILLED_AFTER)
        shares = " and ".join(f"{each['bytes'] / size:.1%}" for each in whole)
        print(f"The shards have {size:,} bytes of text, of which the workers read {shares}.")
        for label, results in (("whole", whole), ("killed", early + _two_workers(folder, early[0]["position"]))):
            counts = collections.Counter(number for each in results for number in each["numbers"])
            missed, repeated = len(wanted - counts.keys()), counts.total() - len(counts)
            print(f"{label} epoch: {len(wanted):,} pairs, {missed} missed, {repeated} repeated")


if __name__ == "__main__":
    main()
