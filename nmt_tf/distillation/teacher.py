"""The model that a student learns from, and what the student takes over from it."""

import dataclasses
import functools
import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from nmt_tf.config.run import RunConfig
from nmt_tf.corpus.loading import load_corpus
from nmt_tf.corpus.prepared import Corpus
from nmt_tf.errors import UserError, cause_of
from nmt_tf.export.litert import is_convertible
from nmt_tf.files import user_path
from nmt_tf.graph.members import check_members
from nmt_tf.runs.folder import RunFolder
from nmt_tf.text.policy import TextPolicy, load_policy
from nmt_tf.translation.export_model import ExportModel
from nmt_tf.translation.run_model import RunModel
from nmt_tf.translation.translator import Translator
from nmt_tf.vocabulary.subwords import Vocabulary

if TYPE_CHECKING:
    from nmt_tf.models.base import TranslationModel

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Teacher:
    runs: Sequence[RunFolder]  # the first gives the search, the memory, the corpus and the student's first weights
    protect: str | None = None  # the student's --protect, in place of its own

    @classmethod
    def find(cls, names: Sequence[str], protect: str | None = None) -> "Teacher":
        runs = [RunFolder(user_path(name).absolute()) for name in names]
        check_members(runs)
        return cls(runs, protect)

    @functools.cached_property
    def config(self) -> RunConfig:
        return self.runs[0].config()

    @functools.cached_property
    def model(self) -> RunModel:
        """Without its memory or glossary, so that the student learns what the model itself would write."""
        search = {} if self.protect is None else {"protect": self.protect}
        return RunModel.open(self.runs, search, memory=()).holding(terms={})

    def translator(self, beam_size: int, litert_dir: Path | None = None) -> Translator:
        """0 stands for its own beam. With `litert_dir`, it is exported there, which repays the time if it is large."""
        from nmt_tf.export.saved_model import export_run
        from nmt_tf.training.devices import has_gpu

        search = dataclasses.replace(self.model.search, beam_size=beam_size or self.model.search.beam_size)
        if litert_dir and not has_gpu() and all(is_convertible(run.config()) for run in self.runs):
            built_in = dataclasses.replace(self.model.built_in, litert=True)
            export = export_run(self.runs[0], self.model.model_files(), litert_dir, search, built_in)
            return Translator(ExportModel(export, {}))
        return Translator(
            self.model if search == self.model.search else RunModel(self.runs, search, self.model.built_in)
        )

    @functools.cached_property
    def policy(self) -> TextPolicy:
        return load_policy(self.runs[0])

    @functools.cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.load(self.runs[0].vocabulary_dir)

    @property
    def is_pretrained(self) -> bool:
        """Whether it was converted, or fine-tuned from such a model."""
        return self.policy.is_pretrained or bool(self.vocabulary.source.pieces)

    @functools.cached_property
    def corpus(self) -> Corpus | None:
        """What it was trained on, if that is still there."""
        if not self.config.data.has_training_text:
            return None
        try:
            return load_corpus(self.config.data, self.policy.corpus_view, store=self.runs[0].shards())
        except (UserError, OSError) as error:
            _log.warning(f"The teacher's own text cannot be read ({cause_of(error)}).")
            return None

    def checksum(self) -> str:
        digest = hashlib.sha256()
        for run in self.runs:
            with run.trained_model_file().open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
        return digest.hexdigest()

    def initialise(self, student: "TranslationModel") -> None:
        """Give a student with the same vocabulary whichever of the teacher's weights fit it."""
        from nmt_tf.models import load_model
        from nmt_tf.training.transfer import shrink_into

        shrink_into(load_model(self.runs[0].trained_model_file()), student)
