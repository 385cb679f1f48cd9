"""Whether stock TF Serving could run an export. The rules are those of docs/serving.md.

The check needs a process in which no op has run, so that XLA can be switched off as the server switches it off.
"""

import ctypes
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from tests.support import plain_session

SERVERS_TEXT_OPS = {"SentencepieceOp", "SentencepieceTokenizeOp"}  # those of tensorflow-text that exports use
REST_TYPES = {"string", "bool", "float32", "float64", "int32", "int64"}
TEXTS = [
    "Un <b>homme</b> lit 12 %s.",
    "",
    "A woman in a red coat waits for the bus near the old station.",
    "Ça va ? 🙂",
]


def assert_servable(export, optimised=False):
    """The server optimises each signature's graph, which takes it some seconds."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tensorflow"])  # which spares each check that import
    with ProcessPoolExecutor(1, context) as fresh:
        faults = fresh.submit(serving_faults, export, optimised).result()
    assert not faults, faults


def ops_of(graph):
    """A graph's own list of its ops leaves out those inside loops."""
    functions = graph.graph_def.library.function
    nodes = [*graph.graph_def.node, *(node for function in functions for node in function.node_def)]
    return {node.op for node in nodes} - {function.signature.name for function in functions}


def serving_faults(export, optimised):
    import tensorflow as tf
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
    from tensorflow.python.framework import op_def_registry

    (graph,) = SavedModel.FromString((export / "saved_model.pb").read_bytes()).meta_graphs
    faults = [
        f"the server lacks {op}"
        for op in sorted(ops_of(graph))
        if op.startswith(("Xla", "Cudnn"))
        or "PyFunc" in op
        or not (op in SERVERS_TEXT_OPS or op_def_registry.get(op))  # tensorflow-text is not yet loaded
    ]
    if any(function.attr["_XlaMustCompile"].b for function in graph.graph_def.library.function):
        faults.append("a function must be compiled by XLA")
    if "serving_default" not in graph.signature_def:
        faults.append("there is no serving_default")
    if faults:
        return faults

    import tensorflow_text  # noqa: F401  (registers its ops)

    ctypes.CDLL(str(Path(tf.__file__).with_name("libtensorflow_cc.so.2")))._ZN10tensorflow21DisableXlaCompilationEv()
    with tf.compat.v1.Session(graph=tf.Graph()) if optimised else plain_session() as session:
        tf.compat.v1.saved_model.load(session, ["serve"], str(export))
        signatures = {name: each for name, each in graph.signature_def.items() if not name.startswith("__")}
        return [f"{name}: {fault}" for name, each in signatures.items() for fault in _batching_faults(session, each)]


def _batching_faults(session, signature):
    """The server joins strangers' rows into one call, and cuts each output along its first axis."""
    import tensorflow as tf

    types = {name: tf.as_dtype(info.dtype) for name, info in [*signature.outputs.items(), *signature.inputs.items()]}
    yield from (f"REST cannot carry {name}" for name, dtype in types.items() if dtype.name not in REST_TYPES)
    for name, info in signature.inputs.items():
        if tf.TensorShape(info.tensor_shape).as_list() != [None]:
            yield f"{name} is not [batch]"
            return

    def call(texts):
        feed = {
            info.name: np.array([text * (name != "glossary") for text in texts], object)
            if types[name] == tf.string
            else np.ones(len(texts))
            for name, info in signature.inputs.items()
        }
        return session.run({name: info.name for name, info in signature.outputs.items()}, feed)

    each_alone = [call([]), *(call([text]) for text in TEXTS)]
    for name, together in call(TEXTS).items():
        parts = [outputs[name] for outputs in each_alone]
        if together.shape[:1] != (len(TEXTS),) or any(part.shape[1:] != together.shape[1:] for part in parts[1:]):
            yield f"{name} does not have a row of one shape for each text"
        elif not _are_alike(together, np.concatenate([part for part in parts if len(part)])):
            yield f"{name} depends on the other rows, or is not finite"
        elif together.dtype == object and any(text.decode(errors="replace").encode() != text for text in together.flat):
            yield f"{name} is not UTF-8"


def _are_alike(one, other):
    if one.dtype.kind == "f":
        return np.isfinite(one).all() and np.allclose(one, other, rtol=1e-3, atol=1e-3)
    return np.array_equal(one, other)
