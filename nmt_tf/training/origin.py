"""The run that a fine-tuned one starts from. The new run keeps a copy, and so does not depend on it."""

import dataclasses
import logging
import shutil
from collections.abc import Mapping
from typing import Any

from nmt_tf.config.run import RunConfig
from nmt_tf.config.tasks import TRANSLATION
from nmt_tf.corpus.audit import Audit, CorpusView
from nmt_tf.corpus.loading import Corpus, flag_overlap, load_corpus, read_split
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.errors import UserError, cause_of
from nmt_tf.files import atomic, user_path
from nmt_tf.formats.languages import is_same
from nmt_tf.runs.folder import RunFolder
from nmt_tf.text.policies import load_policy, policy_named, save_policy
from nmt_tf.text.vocabulary import Vocabulary

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Origin:
    run: RunFolder
    config: RunConfig

    @classmethod
    def find(cls, init_from: str, new_run: RunFolder) -> "Origin":
        run = new_run.origin if new_run.origin.is_started() else RunFolder(user_path(init_from))
        if run.path.resolve() == new_run.path.resolve():
            raise UserError("--init_from must name another folder than --run_dir", "to train on, drop it")
        run.trained_model_file()
        run.config().task.require(TRANSLATION, run.path, "give a translator, as this cannot be fine-tuned")
        return cls(run, run.config())

    @property
    def _view(self) -> CorpusView:
        return policy_named(self.run.policy_name()).CORPUS_VIEW

    def completed(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """`given`, with the options that a new run takes over."""
        old = self.config
        shape = {**vars(old.architecture), **vars(old.model), "vocab_size": old.data.vocab_size}
        shape["vocab_type"] = old.data.vocab_type
        for name in sorted(shape.keys() & given.keys() - {"dropout"}):
            if given[name] != shape[name]:
                raise UserError(
                    f"--{name}={given[name]} contradicts --init_from, which has {shape[name]}", "drop the flag"
                )
        languages = {"source_lang": old.data.source_lang, "target_lang": old.data.target_lang}
        return {**shape, **languages, **vars(old.search), **given}

    def vocabulary(self, target_lang: str) -> Vocabulary:
        return Vocabulary.of_run(self.run).into(target_lang)

    def copy_to(self, new_run: RunFolder, vocabulary: Vocabulary) -> None:
        if not new_run.origin.is_started():
            with atomic(new_run.origin.path) as scratch:
                scratch.mkdir()
                copy = RunFolder(scratch)
                shutil.copyfile(self.run.config_file, copy.config_file)
                shutil.copyfile(self.run.trained_model_file(), copy.model_file("best"))
                save_policy(load_policy(self.run), copy)
                vocabulary.save(copy.vocabulary_dir)

    def audits_to_mix(self, config: RunConfig, new: Corpus, old_test: Pairs | None) -> list[Audit]:
        """The old training text, without the sentences that are scored."""
        old = self.config.data
        if not old.has_training_text:
            raise UserError(
                "--old_share needs the old run's data, which an imported model lacks", "use --corpus_weights"
            )
        for name in ("source_lang", "target_lang"):
            if getattr(old, name) and not is_same(getattr(old, name), getattr(config.data, name)):
                raise UserError(
                    f"--old_share needs the old run's languages, and its --{name} is {getattr(old, name)}",
                    "drop the flag",
                )
        try:
            audits = load_corpus(old, self._view).audits
        except (UserError, OSError) as error:
            raise UserError(
                f"--old_share needs the old run's data: {cause_of(error)}", "put it back, or drop the flag"
            ) from None
        for audit in audits:
            audit.clean = config.data.clean
        flag_overlap(audits, new.valid, new.test)
        flag_overlap(audits, None, old_test)
        return audits

    def test_set(self, config: RunConfig) -> Pairs | None:
        if name := config.fine_tuning.old_test:
            return read_split(
                dataclasses.replace(config.data, test=name, test_source="", test_target=""), "test", self._view
            )
        cause = "an imported model has no test set"
        if self.config.data.has_training_text:
            try:
                return (
                    read_split(self.config.data, "test", self._view) or load_corpus(self.config.data, self._view).valid
                )
            except (UserError, OSError) as error:
                cause = cause_of(error)
        _log.warning(f"The old domain will not be scored ({cause}); --old_test gives pairs for it.")
        return None
