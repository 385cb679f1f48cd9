"""What can be checked of the GPU path without a GPU."""

import logging
import os
import shutil
import signal
import subprocess
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework import kernels
from tensorflow.python.ops.control_flow_util_v2 import get_func_graph

from nmt_tf.config.run import RunConfig
from nmt_tf.config.training import TrainingConfig
from nmt_tf.training import devices
from nmt_tf.training.gradients import GradientComputer
from tests.support import PLAIN_TEXT, ROOT, SMALL_MODEL, call_command, command_line, small_corpus_flags, unpacked_run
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


NEW_CPU, OLD_CPU, AMPERE, TURING = "avx512f avx512_bf16 amx_bf16", "avx2 avx512f avx512_vnni", (8, 0), (7, 5)


@pytest.mark.parametrize(
    ("options", "workers", "expected"),
    [
        ({}, [NEW_CPU], "mixed_bfloat16"),
        ({"model": "t5"}, [NEW_CPU, NEW_CPU], "mixed_bfloat16"),
        ({}, [OLD_CPU], "float32"),
        ({}, [NEW_CPU, OLD_CPU], "float32"),
        ({"xla": True}, [NEW_CPU], "float32"),
        ({"model": "rnn"}, [NEW_CPU], "float32"),
        ({"model": "rnn", "precision": "prefer_bfloat16"}, [NEW_CPU], "mixed_bfloat16"),
        ({"precision": "prefer_bfloat16"}, [OLD_CPU], "float32"),
        ({"precision": "float32"}, [NEW_CPU], "float32"),
        ({"model": "rnn"}, [[AMPERE]], "mixed_bfloat16"),
        ({}, [[AMPERE, TURING]], "mixed_float16"),
        ({}, [[AMPERE], [TURING]], "mixed_float16"),
        ({"model": "t5"}, [[TURING]], "float32"),
        ({}, [[TURING], OLD_CPU], "float32"),
    ],
)
def test_all_workers_choose_the_precision_that_suits_all_their_devices(options, workers, expected, tmp_path):
    """A worker is its CPU's flags, or its GPUs' compute capabilities."""
    config, said = RunConfig.from_options(options), {}

    def choose(number):
        def exchange(*own):
            said[number] = own
            return np.array(list(said.values()), float)

        is_cpu = isinstance(workers[number], str)
        (tmp_path / "cpuinfo").write_text(f"flags\t\t: {workers[number] if is_cpu else ''}\n")
        gpus = [] if is_cpu else [{"compute_capability": each} for each in workers[number]]
        with mock.patch.multiple(devices, _CPU_INFO=tmp_path / "cpuinfo", has_gpu=lambda: not is_cpu, _gpus=gpus.copy):
            return devices.precision(config.training, config.model, exchange)

    chosen = list(map(choose, [*range(len(workers))] * 2))  # by the second round, all have spoken
    assert set(chosen[len(workers) :]) == {expected}


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("TF_ENABLE_ONEDNN_OPTS", "0", False),
        ("ONEDNN_MAX_CPU_ISA", "AVX2", False),
        ("ONEDNN_MAX_CPU_ISA", "avx512_core_bf16", True),
    ],
)
def test_bfloat16_counts_only_if_onednn_may_use_it(name, value, expected, tmp_path, monkeypatch):
    (tmp_path / "cpuinfo").write_text(NEW_CPU)
    monkeypatch.setattr(devices, "_CPU_INFO", tmp_path / "cpuinfo")
    monkeypatch.setenv(name, value)
    assert devices._cpu_has_bfloat16() == expected


@pytest.mark.slow
def test_a_run_resumed_on_another_processor_chooses_its_precision_again(tmp_path, monkeypatch, only_the_loop, capsys):
    flags = [*small_corpus_flags(tmp_path), *SMALL_MODEL, PLAIN_TEXT, "--precision=auto", "--batch_tokens=32"]
    for steps, has_bfloat16, expected in ((1, True, "mixed_bfloat16"), (2, False, "float32")):
        monkeypatch.setattr(devices, "_cpu_has_bfloat16", mock.Mock(return_value=has_bfloat16))
        assert call_command("train", f"--run_dir={tmp_path / 'run'}", f"--max_steps={steps}", *flags) == 0
        assert f"parameters, {expected}." in capsys.readouterr().err
        flags = []
