"""A model on disk: a run folder or an export."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nmt_tf.config.search import SearchConfig
from nmt_tf.config.tasks import LANGUAGE_MODELLING, TRANSLATION, Task
from nmt_tf.errors import UserError
from nmt_tf.files import FilePath, user_path
from nmt_tf.process import start_tensorflow
from nmt_tf.runs import exports
from nmt_tf.runs.folder import RunFolder
from nmt_tf.serving.built_in import BuiltIn
from nmt_tf.serving.loaded_model import LoadedModel


@dataclasses.dataclass(frozen=True)
class StoredModel:
    """A model that was found and whose options were checked, all before TensorFlow is imported."""

    location: RunFolder | Path
    search: SearchConfig
    source_lang: str
    target_lang: str
    task: Task

    @classmethod
    def find(cls, path: FilePath, search_options: Mapping[str, Any]) -> "StoredModel":
        if unknown := sorted(search_options.keys() - SearchConfig.rules().keys()):
            raise UserError(f"{unknown[0]} is not a search option", f"those are {', '.join(SearchConfig.rules())}")
        location = exports.find_model(user_path(path))
        if isinstance(location, RunFolder):
            location.trained_model_file()
            config = location.config()
            config.task.refuse_idle(search_options)
            search = dataclasses.replace(config.search, **search_options)
            return cls(location, search, config.data.source_lang, config.data.target_lang, config.task)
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
        return cls(location, search, description["source_lang"], description["target_lang"], task)

    @property
    def name(self) -> str:
        return str(self.location.path if isinstance(self.location, RunFolder) else self.location)

    def load(self, built_in: BuiltIn | None = None) -> LoadedModel:
        """`built_in` is for a run folder. An export has what it was written with."""
        start_tensorflow()

        import tensorflow as tf
        import tensorflow_text  # noqa: F401  (registers the SentencePiece ops)

        greedy = self.search.beam_size == 1
        if isinstance(self.location, Path):
            try:
                loaded = tf.saved_model.load(str(self.location))
            except (OSError, ValueError, tf.errors.OpError):
                raise UserError(f"{self.location} is damaged or incomplete", "copy or export it again") from None
            return LoadedModel(loaded.signatures, greedy, owner=loaded)

        from nmt_tf.models import load_model
        from nmt_tf.serving.tasks import behaviour_of
        from nmt_tf.text.vocabulary import Vocabulary

        model = load_model(self.location.trained_model_file())
        vocabulary = Vocabulary.load(self.location.vocabulary_dir)
        module = behaviour_of(self.task).module(model, vocabulary, self.search, built_in or BuiltIn())
        return LoadedModel(module.signature_functions(), greedy)
