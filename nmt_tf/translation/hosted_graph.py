"""A SavedModel whose `PyFunc` ops call functions of ours by name, and whose signatures are loaded only when called."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.framework.node_def_pb2 import NodeDef
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from nmt_tf.process import turn_off_optimising

_INITIALISER = "__saved_model_init_op"


class HostedGraph:
    """A call runs wholly in the caller's thread, one op after another. Several threads may call at once."""

    def __init__(self, folder: Path, host: Mapping[str, Callable[..., Any]]) -> None:
        saved = SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs[0]
        self.definitions, self._versions = saved.signature_def, saved.graph_def.versions
        self._nodes = {node.name: node for node in saved.graph_def.node}
        self._functions = {function.signature.name: function for function in saved.graph_def.library.function}
        self._loaded: set[str] = set()  # nodes and functions
        self._lock = threading.Lock()

        config = tf.compat.v1.ConfigProto(device_count={"GPU": 0}, inter_op_parallelism_threads=-1)
        config.experimental.executor_type = "SINGLE_THREADED_EXECUTOR"  # in which an op costs least
        turn_off_optimising(config)
        config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
        self._session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
        with self._session.graph.as_default():
            self._tokens = {
                name.encode(): tf.numpy_function(function, [], [], name=f"host_{name}").get_attr("token")
                for name, function in host.items()
            }
        saver, initialiser = saved.saver_def, self.definitions[_INITIALISER].outputs[_INITIALISER].name
        self._load([saver.restore_op_name, initialiser])
        self._session.run(saver.restore_op_name, {saver.filename_tensor_name: str(folder / "variables" / "variables")})
        self._session.run(initialiser)

    def run(self, outputs: Mapping[str, str], feeds: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """As a session's."""
        self._load([*outputs.values(), *feeds])
        return self._session.run(outputs, feeds)

    def _load(self, tensors: Iterable[str]) -> None:
        with self._lock:
            if not (waiting := {_node_of(tensor) for tensor in tensors} - self._loaded):
                return
            new, earlier = tf.compat.v1.GraphDef(versions=self._versions), set(self._loaded)
            while waiting:
                self._loaded.add(name := waiting.pop())
                waiting |= set(self._add(name, new)) - self._loaded
            graph, inputs = self._session.graph, {reference for node in new.node for reference in node.input}
            known = {own: graph.get_tensor_by_name(_tensor_of(own)) for own in inputs if _node_of(own) in earlier}
            with graph.as_default():
                tf.import_graph_def(new, known, name="")

    def _add(self, name: str, graph: tf.compat.v1.GraphDef) -> Iterator[str]:
        """Copy a node or a function into `graph`, and give the names of those that it needs."""
        if name in self._nodes:
            graph.node.append(self._nodes[name])
            yield from map(_node_of, self._nodes[name].input)
            nodes = graph.node[-1:]
        else:
            graph.library.function.append(self._functions[name])
            nodes = graph.library.function[-1].node_def
        for node in nodes:
            if node.op.startswith("PyFunc"):
                node.attr["token"].s = self._tokens[node.attr["token"].s]
            yield from self._called_by(node)

    def _called_by(self, node: NodeDef) -> Iterator[str]:
        if node.op in self._functions:
            yield node.op
        elif node.op.endswith(("If", "While", "Case")):
            for value in node.attr.values():
                yield from filter(None, (function.name for function in (value.func, *value.list.func)))


def _node_of(reference: str) -> str:
    return reference.lstrip("^").partition(":")[0]


def _tensor_of(reference: str) -> str:
    return reference if ":" in reference else f"{reference}:0"
