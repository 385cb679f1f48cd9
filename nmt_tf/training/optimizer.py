"""Muon, and Adam and SGD on TensorFlow's fused kernels: unscale, check, clip, then apply."""

import math
from collections.abc import Mapping, Sequence

import keras
import tensorflow as tf

from nmt_tf.config.training import TrainingConfig
from nmt_tf.models.base import TranslationModel
from nmt_tf.pretrained.adapting import FIRST_CHARACTER
from nmt_tf.training.muon import is_hidden_matrix, orthogonalised
from nmt_tf.training.pieces import pieces_of
from nmt_tf.training.replicas import copies

ADAM_EPSILON = 1e-8
_LEAST_SIZE = 1e-3  # so that a weight of zeros moves too (Shazeer and Stern 2018, section 8)
# Under Muon, these multiply the rate, so that one which suits Adam suits it too. They were chosen on Multi30k.
_MATRIX_RATE, _EMBEDDING_RATE = 0.4, 4.0
# This multiplies a relative rate for the characters that fine-tuning adds. At the rate which suits pretrained weights,
# t5-small does not learn "À" from a hundred examples.
_CHARACTERS_RATE, _HIGHEST_CHARACTERS_RATE = 20.0, 0.025  # it is never raised beyond the second


def trained_rows(model: TranslationModel, config: TrainingConfig) -> dict[int, int]:
    """For each variable that is partly frozen, by its `id`, how many of its first rows are trained."""
    is_frozen = config.freeze_embeddings or config.freeze_encoder
    return {id(weight): model.ids.added for _, weight in model.token_weights() if is_frozen}


def freeze_encoder(model: TranslationModel) -> None:
    """The embeddings too, or the gradient would still have to go back through the encoder."""
    encoder = [weight for name, weight in model.named_weights().items() if name.startswith("encoder")]
    for weight in (*encoder, *(weight for _, weight in model.token_weights())):
        weight.trainable = False


class Optimizer:
    def __init__(
        self, variables: Sequence[keras.Variable], config: TrainingConfig, rows: Mapping[int, int] | None = None
    ) -> None:
        """`rows` is what `trained_rows` gives."""
        self._config, rows = config, rows or {}
        # The kernels update whole variables, so the trained rows of a table are copied out, updated, and copied back.
        self._variables = [
            tf.Variable(tf.zeros([rows[id(each)], *each.shape[1:]])) if id(each) in rows else each.value
            for each in variables
        ]
        self._tables = [
            (each.value, part) for each, part in zip(variables, self._variables, strict=True) if id(each) in rows
        ]
        self._decays = [variable.ndim > 1 and variable.name != "bias" for variable in variables]  # a GRU's has 2 rows
        is_muon = config.optimizer == "muon"
        self._rules = [
            ("muon" if is_hidden_matrix(each) else "adam") if is_muon else config.optimizer for each in variables
        ]
        self._factors = [_factor_under_muon(each) if is_muon else 1.0 for each in variables]
        self._moments = [
            [tf.Variable(tf.zeros(variable.shape)) for _ in range(2 if rule == "adam" else 1)]
            for variable, rule in zip(self._variables, self._rules, strict=True)
        ]
        self._updates = tf.Variable(0, dtype=tf.int64)
        self._norm = tf.function(lambda pieces: tf.sqrt(2 * tf.add_n([*map(tf.nn.l2_loss, pieces)])), autograph=False)
        self._update = tf.function(self._update_all, autograph=False)

    def state(self, names: Sequence[str]) -> dict[str, tf.Variable]:
        """The optimiser's variables by name, for a checkpoint. `names` names the model variables that it updates."""
        return {"updates": self._updates} | {
            f"{kind}_moment/{name}": moment
            for name, moments in zip(names, self._moments, strict=True)
            for kind, moment in zip(("first", "second"), moments, strict=False)
        }

    def apply(self, flats: Sequence[Sequence[tf.Tensor]], learning_rate: float, loss_scale: float = 1.0) -> float:
        """Update the variables, and give the gradient's norm before clipping.

        `flats` has the pieces of the whole summed gradient on each device. A norm that is not finite updates nothing.
        """
        norm = float(self._norm(flats[0])) / loss_scale
        if math.isfinite(norm):
            clipping = self._config.clip_norm / norm if 0 < self._config.clip_norm < norm else 1.0
            self._update(flats, tf.constant(clipping / loss_scale), tf.constant(learning_rate, tf.float32))
        return norm

    def _update_all(self, flats: Sequence[Sequence[tf.Tensor]], factor: tf.Tensor, rate: tf.Tensor) -> None:
        for device, flat in enumerate(flats):
            with tf.device(copies(self._variables[0])[device].device):
                tables = [[copies(each)[device] for each in pair] for pair in self._tables]
                for table, part in tables:
                    part.assign(table.sparse_read(tf.range(part.shape[0])))
                self._update_copy(device, flat, factor, rate)
                for table, part in tables:
                    table.scatter_update(tf.IndexedSlices(self._hastened(table, part), tf.range(part.shape[0])))

    def _hastened(self, table: tf.Variable, part: tf.Variable) -> tf.Tensor:
        """`part` is the first rows of `table` after a step. The added characters take a longer step."""
        factor = min(_CHARACTERS_RATE, _HIGHEST_CHARACTERS_RATE / self._config.learning_rate)
        if not self._config.relative_rate or factor <= 1 or part.shape[0] <= FIRST_CHARACTER:
            return tf.convert_to_tensor(part)
        before = table.sparse_read(tf.range(FIRST_CHARACTER, part.shape[0]))
        return tf.concat([part[:FIRST_CHARACTER], before + factor * (part[FIRST_CHARACTER:] - before)], 0)

    def _update_copy(self, device: int, flat: Sequence[tf.Tensor], factor: tf.Tensor, rate: tf.Tensor) -> None:
        config = self._config
        updates = tf.cast(copies(self._updates)[device].assign_add(1), tf.float32)
        beta1, beta2 = tf.constant(config.momentum, tf.float32), tf.constant(config.adam_beta2, tf.float32)
        sizes, gradients = [variable.shape.num_elements() for variable in self._variables], []
        for vector, piece in zip(flat, pieces_of(sizes), strict=True):
            gradients += tf.split(vector, sizes[piece])
        each_variable = zip(self._variables, self._moments, self._decays, self._rules, self._factors, strict=True)
        matrices = []
        for (mirrored, its_moments, decays, rule, rate_factor), gradient in zip(each_variable, gradients, strict=True):
            variable, *moments = (copies(each)[device] for each in (mirrored, *its_moments))
            gradient = tf.reshape(gradient, variable.shape) * factor
            if config.weight_decay and decays:
                variable.assign_sub(variable * (rate * config.weight_decay), read_value=False)
            own_rate = rate * _size(variable) if config.relative_rate else rate
            own_rate = own_rate if rate_factor == 1 else own_rate * rate_factor
            if rule == "muon":  # with Nesterov's momentum
                matrices.append(
                    (variable, own_rate, gradient + beta1 * moments[0].assign(beta1 * moments[0] + gradient))
                )
            elif rule == "adam":
                tf.raw_ops.ResourceApplyAdam(
                    var=variable.handle,
                    m=moments[0].handle,
                    v=moments[1].handle,
                    beta1_power=beta1**updates,
                    beta2_power=beta2**updates,
                    lr=own_rate,
                    beta1=beta1,
                    beta2=beta2,
                    epsilon=ADAM_EPSILON,
                    grad=gradient,
                )
            else:
                tf.raw_ops.ResourceApplyKerasMomentum(
                    var=variable.handle, accum=moments[0].handle, lr=own_rate, grad=gradient, momentum=beta1
                )
        directions = orthogonalised([momentum for _, _, momentum in matrices])
        for (variable, own_rate, _), direction in zip(matrices, directions, strict=True):
            variable.assign_sub(direction * own_rate, read_value=False)


def _factor_under_muon(variable: keras.Variable) -> float:
    return _MATRIX_RATE if is_hidden_matrix(variable) else _EMBEDDING_RATE if variable.name == "embeddings" else 1.0


def _size(variable: tf.Variable) -> tf.Tensor:
    """Its root mean square."""
    return tf.maximum(tf.sqrt(2 * tf.nn.l2_loss(variable) / max(1, variable.shape.num_elements())), _LEAST_SIZE)
