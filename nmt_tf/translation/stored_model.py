"""A model on disk: a run folder or an export."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from nmt_tf.config.data import Codes, directions_of
from nmt_tf.config.lists import split_at_commas
from nmt_tf.config.search import SearchConfig
from nmt_tf.config.tasks import LANGUAGE_MODELLING, TRANSLATION, Task
from nmt_tf.corpus.memory import load_memory, read_memory
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.errors import UserError
from nmt_tf.files import FilePath, user_path
from nmt_tf.formats.entries import ReadOptions
from nmt_tf.graph.built_in import BuiltIn
from nmt_tf.process import start_tensorflow
from nmt_tf.runs import exports
from nmt_tf.runs.folder import FORMAT_1_POLICY, RunFolder
from nmt_tf.translation.loaded_model import LoadedModel
from nmt_tf.translation.session_model import SessionModel


@dataclasses.dataclass(frozen=True)
class StoredModel:
    """A model that was found and whose options were checked, all before TensorFlow is imported."""

    location: RunFolder | Path
    search: SearchConfig
    source_lang: Codes
    target_lang: Codes
    task: Task
    policy_name: str
    others: Sequence[RunFolder] = ()  # the further members of an ensemble

    @classmethod
    def find(cls, path: FilePath, search_options: Mapping[str, Any], ensemble: Sequence[str] = ()) -> "StoredModel":
        """With `ensemble`, which is the value of that flag, `path` may be empty."""
        if ensemble:
            from nmt_tf.translation.members import ensemble_runs

            first, *others = ensemble_runs(os.fspath(path), ensemble)
            return dataclasses.replace(cls.find(first.path, search_options), others=others)
        if unknown := sorted(search_options.keys() - SearchConfig.rules().keys()):
            raise UserError(f"{unknown[0]} is not a search option", f"those are {', '.join(SearchConfig.rules())}")
        location = exports.find_model(user_path(path))
        if isinstance(location, RunFolder):
            location.trained_model_file()
            config = location.config()
            config.task.refuse_idle(search_options)
            search = dataclasses.replace(config.search, **search_options)
            return cls(
                location, search, config.data.source_lang, config.data.target_lang, config.task, location.policy_name()
            )
        description = exports.read_description(location)
        task = LANGUAGE_MODELLING if description.get("language_model") else TRANSLATION
        task.refuse_idle(search_options)
        built_in = SearchConfig.pick(description["search"])
        search = dataclasses.replace(built_in, **search_options)
        for name, value in search_options.items():
            if value != getattr(built_in, name) and (name, value) != ("beam_size", 1):
                raise UserError(
                    f"--{name}={value} cannot be honoured, as {location} was exported with "
                    f"--{name}={getattr(built_in, name)}",
                    "export again, or use the run folder",
                )
        return cls(
            location,
            search,
            split_at_commas(description["source_lang"]),
            split_at_commas(description["target_lang"]),
            task,
            description.get("text_policy", FORMAT_1_POLICY),
        )

    @property
    def name(self) -> str:
        return str(self.location.path if isinstance(self.location, RunFolder) else self.location)

    @property
    def is_multilingual(self) -> bool:
        return len(self.source_lang) > 1 or len(self.target_lang) > 1

    def prefix_languages(self) -> list[str]:
        """Those that a text's prefix may name. An imported model may have more than its `target_lang`."""
        from nmt_tf.vocabulary.subwords import Vocabulary

        if isinstance(self.location, RunFolder):
            prefixes = Vocabulary.load(self.location.vocabulary_dir).source.prefixes()
        else:
            prefixes = exports.read_description(self.location).get("language_prefixes", [])
        return [prefix[2:-2] for prefix in prefixes]

    def identity(self) -> object:
        """What changes whenever its weights or its search do."""
        if isinstance(self.location, Path):
            files = [self.location / "saved_model.pb"]
        else:
            files = [*self.model_files(), *filter(Path.exists, [self.location.shortlist_file])]
        return self.search, [(file.stat().st_size, file.stat().st_mtime_ns) for file in files]

    def model_files(self) -> list[Path]:
        """Of a run folder, or of each run of an ensemble."""
        assert isinstance(self.location, RunFolder)
        return [run.trained_model_file() for run in (self.location, *self.others)]

    def memory(self, names: Sequence[str] | None = None) -> Pairs | None:
        """The pairs of the files `names`; none if that is empty; and the model's own memory if it is None."""
        if names is None:
            return load_memory(
                self.location.memory_file
                if isinstance(self.location, RunFolder)
                else self.location / exports.MEMORY_FILE
            )
        if names and self.is_multilingual:
            raise UserError("--memory needs a model with one pair of languages", "remove it")
        return read_memory(names, ReadOptions(*directions_of(self.source_lang, self.target_lang)[0])) if names else None

    def refuse_memory(self) -> None:
        """Refuse --memory, unless this is a translator's run folder."""
        self.task.refuse_idle(["memory"])
        if isinstance(self.location, Path):
            raise UserError(
                f"{self.location} has its memory built in", "export again with --memory, or use the run folder"
            )

    def load(self, built_in: BuiltIn | None = None, optimised: bool = False) -> LoadedModel:
        """`built_in` is only for a run folder, which by default has its own memory. `optimised` is `SessionModel`'s."""
        start_tensorflow(optimises=optimised)

        greedy = self.search.beam_size == 1
        if isinstance(self.location, Path):
            return SessionModel(self.location, greedy, optimised)

        from nmt_tf.data.lexicon import Lexicon
        from nmt_tf.models.ensemble import load_models
        from nmt_tf.translation.tasks import behaviour_of
        from nmt_tf.vocabulary.subwords import Vocabulary

        model = load_models(self.model_files())
        built_in = dataclasses.replace(built_in or BuiltIn(memory=self.memory()), lexicon=Lexicon.of_run(self.location))
        module = behaviour_of(self.task).module(model, Vocabulary.of_run(self.location), self.search, built_in)
        return LoadedModel(module.signature_functions(), greedy)
