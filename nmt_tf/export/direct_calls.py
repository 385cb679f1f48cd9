"""Making a graph call its functions directly. For a graph that only `HostedGraph` loads.

TensorFlow optimises the function of a `PartitionedCall` whatever its session says, which takes seconds at the first
request, and then runs it with the usual executor. A direct call is inlined instead.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

from tensorflow.core.framework.function_pb2 import FunctionDef
from tensorflow.core.framework.node_def_pb2 import NodeDef
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel


def call_directly(export: Path) -> None:
    file = export / "saved_model.pb"
    model = SavedModel.FromString(file.read_bytes())
    graph = model.meta_graphs[0].graph_def
    functions = {function.signature.name: function for function in graph.library.function}
    _replace_calls(graph.node, functions)
    for function in functions.values():
        renamed = _replace_calls(function.node_def, functions)
        for node in function.node_def:
            node.input[:] = [renamed.get(reference, reference) for reference in node.input]
            if "_output_shapes" in node.attr:  # which would only be copied at each inlining
                del node.attr["_output_shapes"]
        for name, reference in list(function.ret.items()):
            function.ret[name] = renamed.get(reference, reference)
    file.write_bytes(model.SerializeToString(deterministic=True))


def _replace_calls(nodes: Iterable[NodeDef], functions: Mapping[str, FunctionDef]) -> dict[str, str]:
    """Gives the new reference to each of their outputs. Within a function, that holds the output's name."""
    renamed = {}
    for node in nodes:
        if node.op.endswith("PartitionedCall"):
            node.op = node.attr["f"].func.name
            node.ClearField("attr")
            for number, output in enumerate(functions[node.op].signature.output_arg):
                renamed[f"{node.name}:output:{number}"] = f"{node.name}:{output.name}:0"
    return renamed
