"""The run or pretrained model that a fine-tuned run starts from. The new run keeps a copy, so as not to need it."""

import dataclasses
import logging
import shutil
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from nmt_tf.config.data import Codes
from nmt_tf.config.lists import as_flag
from nmt_tf.config.run import RunConfig
from nmt_tf.config.tasks import TRANSLATION
from nmt_tf.corpus.audit import CorpusView
from nmt_tf.corpus.loading import load_corpus, read_split
from nmt_tf.corpus.pairs import Pairs, joined
from nmt_tf.corpus.prepared import Corpus
from nmt_tf.corpus.store import Store
from nmt_tf.errors import UserError, cause_of
from nmt_tf.files import atomic, read_json, user_path
from nmt_tf.formats.entries import Reason
from nmt_tf.formats.languages import are_same
from nmt_tf.pretrained.importing import Pretrained
from nmt_tf.runs.folder import Credit, RunFolder
from nmt_tf.text.policy import STAND_INS, TextPolicy, load_policy, save_policy
from nmt_tf.vocabulary.subwords import Vocabulary

if TYPE_CHECKING:
    from nmt_tf.models.base import TranslationModel

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Origin:
    source: RunFolder | Pretrained
    config: RunConfig
    target_lang: str = ""  # the new run's

    @classmethod
    def find(cls, init_from: str, new_run: RunFolder) -> "Origin":
        run = new_run.origin if new_run.origin.is_started() else RunFolder(user_path(init_from))
        if run.path.resolve() == new_run.path.resolve():
            raise UserError("--init_from must name another folder than --run_dir", "to train on, drop it")
        if "model_type" in read_json(run.config_file) if run.is_started() else not run.path.exists():
            pretrained = Pretrained.find(init_from)
            return cls(pretrained, pretrained.config)
        run.trained_model_file()
        run.config().task.require(TRANSLATION, run.path, "give a translator, as this cannot be fine-tuned")
        return cls(run, run.config())

    def between(self, sources: Codes, targets: Codes) -> "Origin":
        """For the new run's languages."""
        directed = self._between(sources[0] if sources else "", targets[0] if targets else "")
        if len(sources) > 1 and directed.vocabulary().ids.source_prefix:
            raise UserError("this pretrained model is told of one source language", "give one as --source_lang")
        if len(targets) > 1:
            known = [prefix[2:-2] for prefix in directed.vocabulary().source.prefixes()]
            if missing := [language for language in targets if language not in known]:
                remedy = f"give some of {', '.join(known)}" if known else "give one --target_lang"
                raise UserError(f"the model of --init_from has no prefix >>{missing[0]}<<", remedy)
        return directed

    def _between(self, source_lang: str, target_lang: str) -> "Origin":
        if isinstance(self.source, Pretrained):
            pretrained = self.source.between(source_lang, target_lang)
            return Origin(pretrained, pretrained.config, target_lang)
        directed, old = Origin(self.source, self.config, target_lang), self.config.data
        has_others = not (are_same(old.source_lang, [source_lang]) and are_same(old.target_lang, [target_lang]))
        if directed.vocabulary().ids.source_prefix and has_others:
            raise UserError(
                f"{self.source.path} is set to translate {' into '.join(old.language_flags)}",
                "give the pretrained model itself as --init_from",
            )
        return directed

    @property
    def is_imported(self) -> bool:
        """Whether it is a pretrained model that was never fine-tuned."""
        return isinstance(self.source, Pretrained) or bool(self.source.imported_from())

    @property
    def credit(self) -> Credit | None:
        return self.source.credit if isinstance(self.source, Pretrained) else self.source.credit()

    @property
    def _view(self) -> CorpusView:
        return self.policy().corpus_view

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
        if isinstance(self.source, RunFolder) and self.source.is_dropout_chosen():
            del shape["dropout"]
        languages = {"source_lang": old.data.source_lang, "target_lang": old.data.target_lang}
        if given.get("prepared"):  # whose own languages count, where it has them
            prepared = Corpus.load(user_path(given["prepared"]))
            languages = {name: getattr(prepared, name) or earlier for name, earlier in languages.items()}
        return {**shape, **languages, **vars(old.search), **given}

    def vocabulary(self) -> Vocabulary:
        if isinstance(self.source, Pretrained):
            return self.source.vocabulary()
        return Vocabulary.load(self.source.vocabulary_dir).into(self.target_lang)

    def policy(self) -> TextPolicy:
        return STAND_INS if isinstance(self.source, Pretrained) else load_policy(self.source)

    def model(self) -> "TranslationModel":
        from nmt_tf.models import load_model

        if isinstance(self.source, Pretrained):
            return self.source.model()
        return load_model(self.source.trained_model_file())

    def copy_to(self, new_run: RunFolder) -> None:
        if new_run.origin.is_started():
            return
        if isinstance(self.source, Pretrained):
            self.source.save(new_run.origin.path)
            return
        with atomic(new_run.origin.path) as scratch:
            scratch.mkdir()
            copy, vocabulary = RunFolder(scratch), self.vocabulary()
            shutil.copyfile(self.source.config_file, copy.config_file)
            shutil.copyfile(self.source.trained_model_file(), copy.model_file("best"))
            save_policy(self.policy(), copy)
            vocabulary.save(copy.vocabulary_dir)

    def corpus_to_mix(self, config: RunConfig, new: Corpus, old_test: Pairs | None, store: Store) -> Corpus:
        """The old training text, without the sentences that are scored."""
        old = self.config.data
        if not old.has_training_text:
            raise UserError(
                "--old_share needs the old run's data, which an imported model lacks", "use --corpus_weights"
            )
        if old.prepared:
            raise UserError("--old_share needs the old run's files, and it had --prepared", "use --corpus_weights")
        for name in ("source_lang", "target_lang"):
            if getattr(old, name) and not are_same(getattr(old, name), getattr(config.data, name)):
                raise UserError(
                    f"--old_share needs the old run's languages, and its --{name} is {as_flag(getattr(old, name))}",
                    "drop the flag",
                )
        scored = [(Reason.IN_THE_VALIDATION_SET, joined(new.valid_sets.values()))]
        tests = [*new.test_sets.values(), *filter(None, [old_test])]
        try:
            avoided = [*scored, (Reason.IN_THE_TEST_SET, joined(tests))] if config.data.clean else []
            return load_corpus(old, self._view, store=store, avoided=avoided)
        except (UserError, OSError) as error:
            raise UserError(
                f"--old_share needs the old run's data: {cause_of(error)}", "put it back, or drop the flag"
            ) from None

    def test_set(self, config: RunConfig) -> Pairs | None:
        if names := config.fine_tuning.old_test:
            return read_split(
                dataclasses.replace(config.data, test=names, test_source=(), test_target=()), "test", self._view
            )
        if not (old := self.config.data).has_training_text:
            return None
        store = RunFolder(user_path(config.fine_tuning.init_from)).shards()
        try:
            return (
                read_split(old, "test", self._view)
                or read_split(old, "valid", self._view)
                or load_corpus(old, self._view, store=store).valid
            )
        except (UserError, OSError) as error:
            _log.warning(f"The old domain will not be scored ({cause_of(error)}); --old_test gives pairs for it.")
            return None
