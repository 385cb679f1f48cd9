"""Adam and SGD on TensorFlow's fused kernels: unscale, check, clip, then apply."""

import math
from collections.abc import Sequence

import keras
import tensorflow as tf

from nmt_tf.config.training import TrainingConfig
from nmt_tf.training.replicas import copies

ADAM_EPSILON = 1e-8


class Optimizer:
    def __init__(self, variables: Sequence[keras.Variable], config: TrainingConfig) -> None:
        self._config = config
        self._variables = [variable.value for variable in variables]
        self._decays = [variable.ndim > 1 and variable.name != "bias" for variable in variables]  # a GRU's has 2 rows
        self._moment_names = moments = ("first", "second") if config.optimizer == "adam" else ("first",)
        self._moments = [[tf.Variable(tf.zeros(variable.shape)) for _ in moments] for variable in variables]
        self._updates = tf.Variable(0, dtype=tf.int64)
        self._norm = tf.function(lambda flat: tf.sqrt(2 * tf.nn.l2_loss(flat)), autograph=False)
        self._update = tf.function(self._update_all, autograph=False)

    def state(self, names: Sequence[str]) -> dict[str, tf.Variable]:
        """The optimiser's variables by name, for a checkpoint. `names` names the model variables that it updates."""
        return {"updates": self._updates} | {
            f"{kind}_moment/{name}": moment
            for name, moments in zip(names, self._moments, strict=True)
            for kind, moment in zip(self._moment_names, moments, strict=True)
        }

    def apply(self, flat: tf.Tensor | Sequence[tf.Tensor], learning_rate: float, loss_scale: float = 1.0) -> float:
        """Update the variables, and give the gradient's norm before clipping.

        `flat` is the whole summed gradient, or a copy of it for each device. If the norm is not finite, nothing is
        updated.
        """
        flats = tf.nest.flatten(flat)
        norm = float(self._norm(flats[0])) / loss_scale
        if math.isfinite(norm):
            clipping = self._config.clip_norm / norm if 0 < self._config.clip_norm < norm else 1.0
            self._update(flats, tf.constant(clipping / loss_scale), tf.constant(learning_rate, tf.float32))
        return norm

    def _update_all(self, flats: Sequence[tf.Tensor], factor: tf.Tensor, rate: tf.Tensor) -> None:
        for device, flat in enumerate(flats):
            with tf.device(copies(self._variables[0])[device].device):
                self._update_copy(device, flat, factor, rate)

    def _update_copy(self, device: int, flat_gradient: tf.Tensor, factor: tf.Tensor, rate: tf.Tensor) -> None:
        config = self._config
        updates = tf.cast(copies(self._updates)[device].assign_add(1), tf.float32)
        beta1, beta2 = tf.constant(config.momentum, tf.float32), tf.constant(config.adam_beta2, tf.float32)
        gradients = tf.split(flat_gradient, [variable.shape.num_elements() for variable in self._variables])
        each_variable = zip(self._variables, self._moments, self._decays, gradients, strict=True)
        for mirrored, its_moments, decays, gradient in each_variable:
            variable, *moments = (copies(each)[device] for each in (mirrored, *its_moments))
            gradient = tf.reshape(gradient, variable.shape) * factor
            if config.weight_decay and decays:
                variable.assign_sub(variable * (rate * config.weight_decay), read_value=False)
            if config.optimizer == "adam":
                tf.raw_ops.ResourceApplyAdam(
                    var=variable.handle,
                    m=moments[0].handle,
                    v=moments[1].handle,
                    beta1_power=beta1**updates,
                    beta2_power=beta2**updates,
                    lr=rate,
                    beta1=beta1,
                    beta2=beta2,
                    epsilon=ADAM_EPSILON,
                    grad=gradient,
                )
            else:
                tf.raw_ops.ResourceApplyKerasMomentum(
                    var=variable.handle, accum=moments[0].handle, lr=rate, grad=gradient, momentum=beta1
                )
