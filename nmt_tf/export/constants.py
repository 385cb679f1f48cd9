"""Making a SavedModel load sooner. Two in five of its ops are constants such as 0, 1 and [-1], most of them repeats."""

from pathlib import Path

from tensorflow.core.framework.function_pb2 import FunctionDef
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel


def merge_constants(export: Path) -> None:
    file = export / "saved_model.pb"
    model = SavedModel.FromString(file.read_bytes())
    for function in model.meta_graphs[0].graph_def.library.function:
        _merge_within(function)
    file.write_bytes(model.SerializeToString(deterministic=True))
    (export / "fingerprint.pb").unlink()  # an optional checksum, of the graph as it was


def _merge_within(function: FunctionDef) -> None:
    """A constant that waits for another op, or that another op is placed beside, has more to it than its value."""
    nodes = function.node_def
    anchors = {name.decode() for node in nodes if "_class" in node.attr for name in node.attr["_class"].list.s}
    first_with: dict[tuple[bytes, str], str] = {}
    replacements: dict[str, str] = {}
    for node in nodes:
        if node.op == "Const" and not node.input and f"loc:@{node.name}" not in anchors:
            first = first_with.setdefault((node.attr["value"].SerializeToString(), node.device), node.name)
            if first != node.name:
                replacements[node.name] = first

    def renamed(reference: str) -> str:
        """A reference is name:output:0, or ^name for an op that is only waited for."""
        name = reference.lstrip("^").partition(":")[0]
        return reference.replace(name, replacements[name], 1) if name in replacements else reference

    for number in reversed(range(len(nodes))):
        if nodes[number].name in replacements:
            del nodes[number]
        else:
            nodes[number].input[:] = map(renamed, list(nodes[number].input))
    for name, reference in list(function.ret.items()):
        function.ret[name] = renamed(reference)
