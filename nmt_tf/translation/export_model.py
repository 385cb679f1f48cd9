"""An export in a graph session, as TF Serving holds it. Unlike one that is loaded eagerly, it can be freed again."""

import contextlib
import dataclasses
import functools
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from nmt_tf.config.lists import split_at_commas
from nmt_tf.config.search import SearchConfig
from nmt_tf.config.tasks import LANGUAGE_MODELLING, TRANSLATION
from nmt_tf.corpus.memory import load_memory
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.errors import UserError
from nmt_tf.files import read_json
from nmt_tf.process import start_tensorflow, turn_off_optimising
from nmt_tf.runs import exports
from nmt_tf.translation.model import (
    ANY_EXPORT_TAKES,
    Columns,
    Model,
    Row,
    as_array,
    engine_for,
    file_states,
    lacking_signature,
    rows_of,
)

if TYPE_CHECKING:
    from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef

_TYPES = {"string": str, "int64": int, "float32": float}
_QUOTED_CHARACTERS = 300
# A call that holds this uses all the cores. Any other runs in one thread beside it, and so never waits for it.
_cores = threading.Lock()
# It takes a session's fetches and feeds, and whether the call holds `_cores`.
_Run = Callable[[Mapping[str, str], Mapping[str, Any], bool], Mapping[str, Any]]


class _Tensors(NamedTuple):
    """Of one signature, each by the name that callers use."""

    inputs: dict[str, str]  # the names in the graph
    outputs: dict[str, str]
    input_types: dict[str, type]


class ExportModel(Model):
    def __init__(self, export: Path, search_options: Mapping[str, Any], engine: str = "auto") -> None:
        """An export has its search built in, so only the options of `ANY_EXPORT_TAKES` may differ from that."""
        self.path, self.name, self.description = export, str(export), exports.read_description(export)
        self.task = LANGUAGE_MODELLING if self.description.get("language_model") else TRANSLATION
        self.task.refuse_idle(search_options)
        sources, targets = (split_at_commas(self.description[side]) for side in ("source_lang", "target_lang"))
        built_in = SearchConfig.pick(self.description["search"])
        self.languages, self.search = (sources, targets), dataclasses.replace(built_in, **search_options)
        self.may_have_memory = bool(self.description.get("memory_pairs"))
        self.is_made_greedy = self.search.beam_size != built_in.beam_size
        # An export that records no mode forces its terms anyway.
        self.is_made_exact = self.search.glossary_mode != self.description["search"].get(
            "glossary_mode", self.search.glossary_mode
        )
        for name, value in search_options.items():
            if value != getattr(built_in, name) and (name, value) not in ANY_EXPORT_TAKES.items():
                raise UserError(
                    f"--{name}={value} cannot be honoured, as {export} was exported with "
                    f"--{name}={getattr(built_in, name)}",
                    "export again, or use the run folder",
                )
        self.engine = engine_for(export, bool(self.description.get("litert")), engine)
        self._run: _Run | None = None
        self.definitions: Mapping[str, SignatureDef] = {}  # both are filled by `load`
        self.signatures: dict[str, _Tensors] = {}

    def call(self, signature: str, columns: Columns) -> list[Row]:
        self.load()
        if signature not in self.signatures:
            raise lacking_signature(signature)
        inputs, outputs, types = self.signatures[signature]
        feeds = {inputs[name]: as_array(column, types[name] is str) for name, column in columns.items()}
        assert self._run
        has_the_cores = _cores.acquire(blocking=False)
        try:
            return rows_of(self._run(outputs, feeds, has_the_cores))
        finally:
            if has_the_cores:
                _cores.release()

    def load(self, optimised: bool = False) -> None:
        if self._run:
            return
        start_tensorflow(optimises=optimised)

        import tensorflow as tf

        with _loading(self.path) as path:
            run, self.definitions = _litert(path) if self.engine == "litert" else _session(path, optimised)
        self.signatures = {
            name: _Tensors(
                {key: tensor.name for key, tensor in definition.inputs.items()},
                {key: tensor.name for key, tensor in sorted(definition.outputs.items())},
                {key: _TYPES[tf.as_dtype(tensor.dtype).name] for key, tensor in sorted(definition.inputs.items())},
            )
            for name, definition in self.definitions.items()
            if definition.inputs
        }
        self._run = run

    def reads_matches(self) -> bool:
        self.load()
        return "with_match" in self.signatures

    def ambiguous_pairs(self) -> Pairs | None:
        return load_memory(self.path / exports.AMBIGUOUS_FILE)

    @functools.cached_property
    def hidden_terms(self) -> Mapping[str, str]:
        return exports.read_terms(self.path)

    def identity(self) -> object:
        return self.search, self.engine, file_states([self.path / "saved_model.pb"])

    def may_have_term(self, word: str) -> bool:
        if not (file := self.path / exports.GLOSSARY_FILE).is_file():
            return bool(self.description.get("glossary_terms"))
        return any(word.lower() in term.lower() for term in read_json(file))

    def prefix_languages(self) -> list[str]:
        return [prefix[2:-2] for prefix in self.description.get("language_prefixes", [])]


def _session(export: str, optimised: bool) -> "tuple[_Run, Mapping[str, SignatureDef]]":
    import tensorflow as tf
    from tensorflow.python.eager import context

    config = context.context().config  # a copy of the caller's settings, such as which GPUs are visible
    if not optimised or config.graph_options.rewrite_options.disable_meta_optimizer:
        turn_off_optimising(config)
    session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
    in_own_thread = tf.compat.v1.RunOptions(inter_op_thread_pool=-1)

    def run(outputs: Mapping[str, str], feeds: Mapping[str, Any], has_the_cores: bool) -> Mapping[str, Any]:
        return session.run(outputs, feeds, None if has_the_cores else in_own_thread)

    with session.graph.as_default():
        return run, tf.compat.v1.saved_model.load(session, ["serve"], export).signature_def


def _litert(export: str) -> "tuple[_Run, Mapping[str, SignatureDef]]":
    from nmt_tf.translation.litert_engine import LiteRtEngine

    engine = LiteRtEngine(Path(export, exports.LITERT_DIR))
    return engine.run, engine.definitions


@contextlib.contextmanager
def _loading(export: Path) -> Iterator[str]:
    """The path to load it from: a link whose name has no [ ], * or ?, as TensorFlow takes the path for a glob."""
    import tensorflow as tf
    import tensorflow_text  # noqa: F401  (registers the SentencePiece ops)
    from google.protobuf.message import DecodeError

    with tempfile.TemporaryDirectory() as folder:
        (link := Path(folder, "export")).symlink_to(export.absolute())
        try:
            yield str(link)
        except (OSError, ValueError, IndexError, RuntimeError, DecodeError, tf.errors.OpError) as error:
            raise cannot_be_loaded(export, str(error).replace(str(link), str(export))) from None


def cannot_be_loaded(export: Path, message: str) -> UserError:
    cause = " ".join(message.split())[:_QUOTED_CHARACTERS]
    return UserError(f"{export} cannot be loaded ({cause})", "if it is damaged, copy or export it again")
