"""Making TensorFlow trace sooner. Tracing is most of the time that a command takes to export, or to start.

This replaces private functions of TensorFlow. So only the commands use it, whose processes run nobody else's code, and
it holds for the release of TensorFlow that pyproject.toml names.
"""

import functools
import importlib
from collections.abc import Callable
from typing import Any

_PLAIN = (bool, int, float, str, bytes)
_LONGEST_SHARED = 8  # values in a list: enough for a shape, or for the bounds of a slice


def trace_quickly() -> None:
    """An error in a graph then names its op, but not the line of Python that made the op."""
    tf = importlib.import_module("tensorflow")
    ops: Any = importlib.import_module("tensorflow.python.framework.ops")
    dependencies: Any = importlib.import_module("tensorflow.python.framework.auto_control_deps")
    tf.debugging.disable_traceback_filtering()
    ops._create_c_op = functools.partial(ops._create_c_op, extract_traceback=False)
    ops._create_graph_constant = _sharing(ops._create_graph_constant, ops.get_default_graph)
    dependencies._get_resource_inputs = _only_with_handles(dependencies._get_resource_inputs, {tf.resource, tf.variant})


def _sharing(create: Callable[..., Any], current_graph: Callable[[], Any]) -> Callable[..., Any]:
    """Half of a graph's ops are constants such as 0, 1 and [-1]. A function needs each only once."""

    def constant(value: Any, dtype: Any, shape: Any, *others: Any, **named: Any) -> Any:
        graph, values = current_graph(), value if type(value) in (list, tuple) else [value]
        is_small = shape is None and len(values) <= _LONGEST_SHARED and all(type(each) in _PLAIN for each in values)
        # A constant that waits for another op, or is placed beside one, has more to it than its value.
        if not (is_small and graph.building_function) or graph._control_dependencies_stack or graph._colocation_stack:
            return create(value, dtype, shape, *others, **named)
        if not hasattr(graph, "shared_constants"):
            graph.shared_constants = {}
        devices = tuple(device.display_name for device in graph._device_function_stack.peek_objs())
        if (key := (repr(value), dtype, devices)) not in graph.shared_constants:
            graph.shared_constants[key] = create(value, dtype, shape, *others, **named)
        return graph.shared_constants[key]

    return constant


def _only_with_handles(resources_of: Callable[[Any], Any], handles: set[Any]) -> Callable[[Any], Any]:
    """Finding out which variables an op reads or writes is slow, and most ops take none."""
    return lambda op: resources_of(op) if any(tensor.dtype in handles for tensor in op.inputs) else ()
