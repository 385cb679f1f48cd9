"""The same work for each system, through its own commands."""

import dataclasses
import json
import os
import re
import statistics
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Protocol

from nmt_tf.config.data import DataConfig
from nmt_tf.config.models import RnnConfig, TransformerConfig
from nmt_tf.config.training import TrainingConfig
from nmt_tf.corpus.loading import load_corpus
from nmt_tf.data.vocabulary import learn_vocabulary
from nmt_tf.errors import UserError

_HERE = Path(__file__).parent
# The peer's tensorflow-hub needs pkg_resources.
_PEER_PACKAGES = ["OpenNMT-tf[tensorflow]==2.32.0", "numpy<2", "setuptools<81"]
SHAPES = {
    "transformer": TransformerConfig(),
    # The peer's attentional vector has the cells' width, so tied embeddings must have it too.
    "rnn": RnnConfig(
        cell="lstm",
        encoder_layers=2,
        decoder_layers=2,
        embedding_width=256,
        bidirectional=False,
        residual=False,
        summary="last",
    ),
}
_BATCH_TOKENS = 2048
_STEPS, _UNTIMED_STEPS, _LOG_EVERY = 120, 40, 10  # the first steps trace and compile
_DECODED_SENTENCES = 512
_DECODING_STEPS = 16  # forced, so that no system gains by ending sooner
PROCESS_SETTINGS = {  # what our commands set for themselves
    "TF_ENABLE_ONEDNN_OPTS": "1",
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "16384",
    "MALLOC_MMAP_THRESHOLD_": str(2**30),
    "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1),
    "MALLOC_TOP_PAD_": str(2**28),
}


@dataclasses.dataclass(frozen=True)
class Workload:
    """Multi30k as raw text for nmt_tf, and already cut into the same subwords for the peer."""

    folder: Path
    data: DataConfig
    model: str

    @classmethod
    def prepare(cls, folder: Path, data_dir: str, model: str) -> "Workload":
        folder.mkdir(parents=True, exist_ok=True)
        data = DataConfig(corpus="multi30k", data_dir=data_dir)
        corpus = load_corpus(data)
        subwords = learn_vocabulary(corpus.train, data.vocab_size).source.processor()
        sentences = corpus.valid.sources[:_DECODED_SENTENCES]
        _write(folder / "decode.txt", sentences)
        for name, lines in (("source", corpus.train.sources), ("target", corpus.train.targets), ("decode", sentences)):
            _write(folder / f"{name}.pieces", map(" ".join, subwords.encode(lines, out_type=str)))
        pieces = subwords.id_to_piece(list(range(4, subwords.vocab_size())))  # OpenNMT-tf adds the unknown token
        _write(folder / "vocabulary.txt", ["<blank>", "<s>", "</s>", *pieces])
        return cls(folder, data, model)

    @property
    def model_options(self) -> dict[str, Any]:
        return {"model": self.model, **dataclasses.asdict(SHAPES[self.model])}


class System(Protocol):
    """Both methods give target tokens a second. `decode` uses what `train` left in the folder."""

    name: str

    def train(self, folder: Path) -> float: ...

    def decode(self, folder: Path) -> float: ...


class NmtTf:
    name = "nmt_tf"

    def __init__(self, workload: Workload) -> None:
        self._workload = workload

    def train(self, folder: Path) -> float:
        from tensorboard.backend.event_processing.event_file_loader import EventFileLoader  # loads TensorFlow

        flags = {
            **self._workload.model_options,
            "corpus": "multi30k",
            "data_dir": self._workload.data.data_dir,
            "run_dir": folder,
            "precision": "float32",
            "batch_tokens": _BATCH_TOKENS,
            "max_steps": _STEPS,
            "min_output_length": _DECODING_STEPS - 1,  # the last step gives the end token
            "max_output_length": _DECODING_STEPS - 1,
        }
        _run([sys.executable, "-m", "nmt_tf.train", *(f"--{name}={value}" for name, value in flags.items())])
        (events,) = (folder / "tensorboard").iterdir()
        return statistics.harmonic_mean(
            memoryview(value.tensor.tensor_content).cast("f")[0]
            for event in EventFileLoader(str(events)).Load()
            for value in event.summary.value
            if value.tag == "train/tokens_per_second" and event.step > _UNTIMED_STEPS
        )

    def decode(self, folder: Path) -> float:
        settings = {**PROCESS_SETTINGS, "TF_NUM_INTRAOP_THREADS": "1"}
        return _decode(sys.executable, folder / "export" / "1", self._workload.folder / "decode.txt", settings)


class OpenNmtTf:
    def __init__(self, workload: Workload, tuned: bool) -> None:
        self.name = "OpenNMT-tf" + ", with our process settings" * tuned
        self._data, self._model_options = workload.folder, workload.model_options
        self._settings = PROCESS_SETTINGS if tuned else {}
        environment = workload.folder / "opennmt_tf"
        self._python = environment / "bin" / "python"
        if not (environment / "bin" / "onmt-main").exists():
            _run([sys.executable, "-m", "venv", environment])
            _run([self._python, "-m", "pip", "install", *_PEER_PACKAGES])

    def train(self, folder: Path) -> float:
        vocabulary = str(self._data / "vocabulary.txt")
        config = {
            "model_dir": str(folder / "model"),
            "data": {
                "train_features_file": str(self._data / "source.pieces"),
                "train_labels_file": str(self._data / "target.pieces"),
                "source_vocabulary": vocabulary,
                "target_vocabulary": vocabulary,
            },
            "params": {
                "label_smoothing": TrainingConfig().label_smoothing,
                "beam_width": 4,
                "minimum_decoding_length": _DECODING_STEPS,
                "maximum_decoding_length": _DECODING_STEPS,
            },
            "train": {
                "batch_size": _BATCH_TOKENS,
                "batch_type": "tokens",
                "effective_batch_size": None,
                "max_step": _STEPS,
                "save_summary_steps": _LOG_EVERY,
                "average_last_checkpoints": 0,
            },
        }
        (folder / "config.yml").write_text(json.dumps(config))
        log = self._main(folder, "train")
        readings = re.findall(r"Step = (\d+) ;.* (\d+) target\)", log)
        return statistics.harmonic_mean(int(speed) for step, speed in readings if int(step) > _UNTIMED_STEPS)

    def decode(self, folder: Path) -> float:
        self._main(folder, "export", f"--output_dir={folder / 'export'}")
        return _decode(self._python, folder / "export", self._data / "decode.pieces", self._settings)

    def _main(self, folder: Path, *arguments: str) -> str:
        command = ["-m", "opennmt.bin.main", f"--model={_HERE / 'opennmt_model.py'}", "--auto_config"]
        shape = {"BENCHMARK_SHAPE": json.dumps(self._model_options)}
        config = ["--config", str(folder / "config.yml"), "--seed=1"]
        return _run([self._python, *command, *config, *arguments], self._settings | shape).stderr


def _decode(python: str | Path, export: Path, sentences: Path, settings: dict[str, str]) -> float:
    seconds = float(_run([python, _HERE / "time_saved_model.py", export, sentences], settings).stdout)
    return _DECODED_SENTENCES * _DECODING_STEPS / seconds


def _run(command: list[str | Path], settings: dict[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": "", **(settings or {})}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    if result.returncode:
        print(result.stderr, file=sys.stderr)
        raise UserError(f"this failed, with the output above: {' '.join(map(str, command))}")
    return result


def _write(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
