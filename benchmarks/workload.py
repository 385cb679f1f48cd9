"""The same work for every system: Multi30k, as raw text for nmt_tf and cut into the same subwords for the peers."""

import dataclasses
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from nmt_tf.config.data import DataConfig
from nmt_tf.config.models import RnnConfig, TransformerConfig
from nmt_tf.corpus.loading import load_corpus
from nmt_tf.vocabulary.subwords import learn_vocabulary

LOG_EVERY = 10  # steps, as nmt_tf does
DECODING_STEPS = 16  # forced, so that no system gains by ending sooner
VOCAB_SIZE = 8000


class Shape(NamedTuple):
    model: str
    config: Any
    batch_tokens: int
    untimed_steps: int  # the first steps are slow, as they trace and compile
    steps: int
    decoded_sentences: int


SHAPES = {
    "tiny": Shape("transformer", TransformerConfig(), 2048, 20, 60, 256),
    "base": Shape("transformer", TransformerConfig.pick(TransformerConfig.PRESETS["base"]), 1024, 10, 20, 64),
    "rnn": Shape(
        "rnn",
        RnnConfig(
            cell="lstm",
            encoder_layers=2,
            decoder_layers=2,
            embedding_width=256,  # the peer's attentional vector has the cells' width, so tied embeddings must too
            bidirectional=False,
            residual=False,
            summary="last",
        ),
        2048,
        20,
        60,
        256,
    ),
}


@dataclasses.dataclass(frozen=True)
class Workload:
    folder: Path
    shape: Shape
    on_gpu: bool
    source_share: float  # source tokens for each target token

    @classmethod
    def prepare(cls, folder: Path, data_dir: str, shape: Shape, on_gpu: bool = False) -> "Workload":
        folder.mkdir(parents=True, exist_ok=True)
        corpus = load_corpus(DataConfig(corpus="multi30k", data_dir=data_dir))
        train, valid = corpus.train, corpus.valid
        subwords = learn_vocabulary(train, VOCAB_SIZE).source.processor()
        texts = {"source": train.sources, "target": train.targets, "decode": valid.sources[: shape.decoded_sentences]}
        texts |= {"few_source": valid.sources[:8], "few_target": valid.targets[:8]}
        texts |= {"valid_source": valid.sources, "valid_target": valid.targets}
        tokens = {}
        for name, lines in texts.items():
            cut = subwords.encode(lines, out_type=str)
            tokens[name] = sum(len(pieces) + 1 for pieces in cut)
            write_lines(folder / f"{name}.txt", lines)
            write_lines(folder / f"{name}.pieces", map(" ".join, cut))
        pieces = subwords.id_to_piece(list(range(4, subwords.vocab_size())))
        write_lines(folder / "opennmt.vocabulary", ["<blank>", "<s>", "</s>", *pieces])  # it adds the unknown token
        marian = {piece: number for number, piece in enumerate(["</s>", "<unk>", "<blank>", "<s>", *pieces])}
        write_lines(folder / "marian.vocabulary", marian)
        write_lines(folder / "marian.yml", [yaml.safe_dump(marian, allow_unicode=True, sort_keys=False).rstrip()])
        numbers = {piece: number for number, piece in enumerate(["<pad>", "<unk>", "<s>", "</s>", *pieces])}
        write_lines(folder / "sockeye.json", [json.dumps(numbers)])
        return cls(folder, shape, on_gpu, tokens["source"] / tokens["target"])

    @property
    def model_options(self) -> dict[str, Any]:
        return {"model": self.shape.model, **dataclasses.asdict(self.shape.config)}

    @property
    def device_settings(self) -> dict[str, str]:
        first_gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]  # only nmt_tf would use more
        return {"CUDA_VISIBLE_DEVICES": first_gpu if self.on_gpu else ""}

    @property
    def training_flops(self) -> float:
        """The operations to train on one target token: one forward and two backward products with each weight matrix.

        Attention's scores and padding are not counted.
        """
        config = self.shape.config
        square = config.width**2
        if self.shape.model == "rnn":
            source = config.encoder_layers * 8 * square + square
            target = config.decoder_layers * 8 * square + 6 * square
        else:
            layer = 4 * square + 2 * config.width * config.ffn_width
            source = config.encoder_layers * layer + config.decoder_layers * 2 * square
            target = config.decoder_layers * (layer + 2 * square)
        return 6 * (source * self.source_share + target + VOCAB_SIZE * config.width)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
