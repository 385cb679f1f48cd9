"""Runs in a process of its own, as one strategy fits a process: python -m tests.training.replicated DEVICES FLAGS...

Prints what two replicas make of a toy model, as JSON, and then trains without an export.
"""

import json
import sys
from unittest import mock

from nmt_tf.config.cluster import Worker
from nmt_tf.errors import UserError
from tests.support import call_command, start_quick_tensorflow, without_export, without_text_validation


def observe(replicas):
    import numpy as np
    import tensorflow as tf

    from nmt_tf.config.training import TrainingConfig
    from nmt_tf.data.batches import Batch
    from nmt_tf.training.gradients import GradientComputer
    from nmt_tf.training.optimizer import Optimizer
    from nmt_tf.training.replicas import copies
    from tests.toy_models import BATCH, toy_model

    config = TrainingConfig(shards=1, optimizer="sgd", weight_decay=0.0, clip_norm=0.01)
    with replicas.scope():
        model = toy_model(encoder_layers=1, decoder_layers=1, dropout=0.3)
        optimizer = Optimizer(model.trainable_variables, config)
    compute = GradientComputer(model, config, replicas=replicas)

    def gradient(*rows):
        own = list(rows[replicas.worker.number :: replicas.worker.of])
        return compute([Batch(*(side[own] for side in BATCH))], step=1)

    def weights():
        each = zip(*(copies(variable.value) for variable in model.trainable_variables), strict=True)
        return np.array([np.concatenate([copy.numpy().ravel() for copy in device]) for device in each])

    seen = {"dropout_difference": float(np.abs(gradient(0).flat - gradient(0, 0).flat).max())}
    try:
        replicas.require_same({"the same": 0, "--seed": replicas.worker.number})
    except UserError as error:
        seen["mismatch"] = str(error)
    if replicas.devices > 1:
        with replicas.scope():
            steady = toy_model(encoder_layers=1, decoder_layers=1)
        compiled = GradientComputer(steady, TrainingConfig(xla=True, batch_tokens=64), replicas=replicas)
        plain = GradientComputer(steady, config, replicas=replicas)
        seen["xla_difference"] = float(np.abs(compiled([BATCH], 1).flat - plain([BATCH], 1).flat).max())
    before = weights()
    seen["norm"] = optimizer.apply(gradient(0, 1).copies, learning_rate=1.0)
    seen["step_lengths"] = np.linalg.norm(weights() - before, axis=1).tolist()

    if replicas.worker.number == replicas.worker.of - 1:  # only the last replica overflows
        gain = copies(model.decoder_norm.gain.value)[-1]
        gain.assign(tf.fill(gain.shape, 3e38))
    before = weights()
    seen["overflow_norm"] = optimizer.apply(gradient(0, 1).copies, learning_rate=1.0)
    seen["overflow_changed_weights"] = bool((weights() != before).any())
    return seen


def main(devices, *flags):
    start_quick_tensorflow()
    import tensorflow as tf

    from nmt_tf.training.replicas import Replicas

    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * int(devices))
    replicas = Replicas(Worker.from_environment())
    print(json.dumps(observe(replicas)), flush=True)
    same_replicas = mock.patch("nmt_tf.training.replicas.Replicas", return_value=replicas)
    in_pieces = mock.patch("nmt_tf.training.pieces._MOST_VALUES", 20_000)  # as a model of billions is summed
    with same_replicas, in_pieces, without_export(), without_text_validation():
        return call_command("train", *flags)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
