"""Turning a pretrained model in Hugging Face's layout into a run folder."""

import contextlib
import dataclasses
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from nmt_tf.config.data import SMALLEST_VOCABULARY
from nmt_tf.config.lists import split_at_commas
from nmt_tf.config.outputs import ConversionOptions
from nmt_tf.config.run import RunConfig
from nmt_tf.errors import UserError
from nmt_tf.files import atomic, new_folder
from nmt_tf.formats.entries import Languages
from nmt_tf.pretrained.family import Family, Weights
from nmt_tf.pretrained.m2m import M2m
from nmt_tf.pretrained.model_files import COPY_AGAIN, ModelFiles
from nmt_tf.pretrained.opus_mt import OpusMt
from nmt_tf.pretrained.t5 import T5Family
from nmt_tf.process import start_tensorflow
from nmt_tf.runs.folder import Credit, RunFolder
from nmt_tf.text.policy import STAND_INS
from nmt_tf.vocabulary.subwords import Vocabulary

if TYPE_CHECKING:
    from nmt_tf.models.base import TranslationModel

_log = logging.getLogger(__name__)
_FAMILIES: dict[str, type[Family]] = {"marian": OpusMt, "m2m_100": M2m, "t5": T5Family, "mt5": T5Family}
# Recorded for an imported model. Fine-tuning that keeps its vocabulary derives its rate from this one, Marian's.
_TRAINING = {"learning_rate": 3e-4, "batch_tokens": 4096}


@dataclasses.dataclass(frozen=True)
class Pretrained:
    family: Family
    config: RunConfig

    @classmethod
    def find(cls, name: str) -> "Pretrained":
        """`name` is a folder, or a model on the Hugging Face Hub."""
        files = ModelFiles.find(name)
        settings = files.json("config.json")
        if (kind := str(settings.get("model_type"))) not in _FAMILIES:
            raise UserError(f"{name} is a {kind} model", "give one of the T5, OPUS-MT, M2M-100 or NLLB-200 families")
        family = _FAMILIES[kind](files, settings)
        with _needing_entries(files):
            options = family.options() | _TRAINING
        options["vocab_size"] = max(options["vocab_size"], SMALLEST_VOCABULARY)  # the flag is only a limit
        return cls(family, RunConfig.from_options(options))

    @property
    def languages(self) -> Languages:
        return self.config.data.language_flags

    @property
    def credit(self) -> Credit:
        return Credit(self.family.files.public_name, self.family.files.licence())

    def between(self, source_lang: str, target_lang: str) -> "Pretrained":
        """Set for these languages, or for its own where they are "". The weights are downloaded if those are known."""
        source, target = source_lang or self.languages[0], target_lang or self.languages[1]
        data = dataclasses.replace(
            self.config.data, source_lang=split_at_commas(source), target_lang=split_at_commas(target)
        )
        directed = Pretrained(self.family, dataclasses.replace(self.config, data=data))
        directed.vocabulary()
        with _needing_entries(self.family.files):
            self.family.files.weight_files()
        return directed

    def vocabulary(self) -> Vocabulary:
        with _needing_entries(self.family.files):
            return self.family.vocabulary(self.languages)

    def model(self) -> "TranslationModel":
        weights = self.family.files.read_weights()
        start_tensorflow()
        with _needing_entries(self.family.files):
            return self._built_with(weights)

    def _built_with(self, weights: Weights) -> "TranslationModel":
        from nmt_tf.models import build_model

        model = build_model(self.config.model, self.vocabulary().ids)
        for variable, value in self.family.assignments(model, weights):
            if value.shape != variable.shape:
                raise UserError(f"{self.family.files.name}'s weights lack the shapes of its config.json", COPY_AGAIN)
            variable.assign(value.astype(np.float32))
        return model

    def save(self, folder: Path) -> None:
        """As a run folder."""
        model, vocabulary, credit = self.model(), self.vocabulary(), self.credit
        folder.parent.mkdir(parents=True, exist_ok=True)
        with atomic(folder) as scratch:
            scratch.mkdir()
            run = RunFolder(scratch)
            run.save_config(self.config, STAND_INS.name, "", imported_from=credit.model, credit=credit)
            vocabulary.save(run.vocabulary_dir)
            model.save(run.model_file("best"))


@contextlib.contextmanager
def _needing_entries(files: ModelFiles) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise UserError(f"{files.name} lacks the entry {error} in its files", COPY_AGAIN) from None


def import_model(options: ConversionOptions) -> None:
    options.require("model", "run_dir")
    folder = new_folder(options.run_dir, "--run_dir")
    pretrained = Pretrained.find(options.model).between(options.source_lang, options.target_lang)
    pretrained.save(folder)
    if caveat := pretrained.family.caveat(pretrained.languages):
        _log.info(caveat)
