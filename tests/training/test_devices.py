"""What can be checked of the GPU path without a GPU."""

import logging
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
import tensorflow as tf
from tensorflow.python.framework import kernels
from tensorflow.python.ops.control_flow_util_v2 import get_func_graph

from nmt_tf.config.training import TrainingConfig
from nmt_tf.training import devices
from nmt_tf.training.gradients import GradientComputer
from tests.support import ROOT, command_line, unpacked_run
from tests.toy_models import VARIANTS, new_model, toy_ids

_WITHOUT_KERNELS = {"Placeholder", "While", "StatelessWhile", "If", "StatelessIf", "IdentityN"}


def is_activation(tensor):
    """Token ids, [batch, time], are far smaller, and so are shapes and counts."""
    rank = tensor.shape.rank or 0
    return rank >= 2 if tensor.dtype.is_floating else rank >= 2 and (tensor.shape[-1] or 0) > 2


def leaves_the_gpu(op):
    def fits(kernel):
        return kernel.device_type in ("GPU", "DEFAULT") and all(
            op.get_attr(each.name) in each.allowed_values.list.type for each in kernel.constraint
        )

    found = sorted(filter(fits, kernels.get_registered_kernels_for_op(op.type).kernel), key=lambda k: k.device_type)
    for arguments, tensors in ((op.op_def.input_arg, op.inputs), (op.op_def.output_arg, op.outputs)):
        names = [
            each.name for each in arguments for _ in range(op.get_attr(each.number_attr) if each.number_attr else 1)
        ]
        for name, tensor in zip(names, tensors, strict=False):
            if is_activation(tensor) and (not found or name in found[-1].host_memory_arg):
                return True
    return False


def ops_in(graph):
    """Those that an output depends on, as TensorFlow drops the others."""
    waiting, needed = [tensor.op for tensor in graph.outputs], set()
    while waiting:
        if (op := waiting.pop()) not in needed:
            needed.add(op)
            waiting += [tensor.op for tensor in op.inputs]
            yield op
            if "body" in op.node_def.attr:
                yield from ops_in(get_func_graph(op, [tensor.shape for tensor in op.inputs], op.get_attr("body").name))


@pytest.mark.slow
@pytest.mark.skipif(not tf.test.is_built_with_cuda(), reason="this TensorFlow has no GPU kernels")
@pytest.mark.parametrize("precision", ["mixed_bfloat16", "mixed_float16"])
@pytest.mark.parametrize("name", ["transformer", "transformer-ssru", "t5-gated", "rnn-general", "convs2s", "pervasive"])
def test_no_activation_of_a_gradient_needs_the_hosts_memory(name, precision, monkeypatch):
    monkeypatch.setattr("nmt_tf.layers.recurrent._has_gpu", lambda: True)
    model = new_model(toy_ids(24), precision, dropout=0.1, **VARIANTS[name])
    monkeypatch.setattr(tf.config, "list_logical_devices", lambda kind=None: ["GPU:0"])  # so Keras traces cuDNN
    graph = GradientComputer(model, TrainingConfig(), on_gpu=True)._on_stripe.graph
    assert {op.type for op in ops_in(graph) if op.type not in _WITHOUT_KERNELS and leaves_the_gpu(op)} == set()


@pytest.mark.skipif(not tf.test.is_built_with_cuda(), reason="this TensorFlow has no GPU kernels")
def test_that_check_finds_a_reshape_of_int32():
    graph = tf.function(lambda x: tf.reshape(x, [-1])).get_concrete_function(tf.TensorSpec([None, 8], tf.int32)).graph
    assert [op.type for op in ops_in(graph) if op.type == "Reshape" and leaves_the_gpu(op)] == ["Reshape"]


@pytest.mark.parametrize(("has_driver", "is_hidden"), [(True, False), (True, True), (False, False)])
def test_a_driver_that_tensorflow_cannot_use_is_named(has_driver, is_hidden, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(devices, "_NVIDIA_DRIVERS", [tmp_path if has_driver else tmp_path / "none"])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "" if is_hidden else "0")
    with caplog.at_level(logging.INFO, "nmt_tf"):
        devices.introduce()
    assert "Device: the CPU" in caplog.text and ("nmt_tf[gpu]" in caplog.text) == (has_driver and not is_hidden)


@pytest.mark.slow
def test_a_command_that_is_process_1_stops_on_sigterm(tmp_path):
    as_first = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--kill-child"]
    if not shutil.which("unshare") or subprocess.run([*as_first, "true"], capture_output=True).returncode:
        pytest.skip("needs process namespaces")
    command = command_line("translate", f"--model={unpacked_run('format_1', tmp_path) / 'export'}")
    with subprocess.Popen([*as_first, *command], cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as outer:
        outer.stdin.write(b"Un sac.\n")
        outer.stdin.flush()
        assert outer.stdout.readline()
        os.kill(int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text()), signal.SIGTERM)
        assert outer.wait(30) == 128 + signal.SIGTERM


@pytest.mark.parametrize(
    ("asked", "flags", "given"),
    [
        ("prefer_bfloat16", "avx512f avx512_bf16 amx_bf16", "mixed_bfloat16"),
        ("prefer_bfloat16", "avx2 avx512f avx512_vnni", "float32"),
        ("prefer_bfloat16", None, "float32"),
        ("auto", "avx512f avx512_bf16", "float32"),
    ],
)
def test_a_cpu_gets_bfloat16_if_that_is_preferred_and_it_has_the_instructions(
    asked, flags, given, tmp_path, monkeypatch
):
    if flags:
        (tmp_path / "cpuinfo").write_text(f"processor\t: 0\nflags\t\t: {flags}\n")
    monkeypatch.setattr(devices, "_CPU_INFO", tmp_path / "cpuinfo")
    monkeypatch.setattr(devices, "has_gpu", lambda: False)
    assert devices.precision(TrainingConfig(precision=asked)) == given
