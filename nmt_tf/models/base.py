"""What every architecture offers to training and to search."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import keras
from keras import ops

from nmt_tf.config.data import TokenIds
from nmt_tf.config.models import ModelConfig
from nmt_tf.layers.linear import Tensor


class Step(NamedTuple):
    logits: Tensor  # [batch * beams, vocabulary], float32
    state: Any
    attention: Tensor | None  # [batch, beams, source], float32
    features: Tensor  # [batch * beams, width], from which the logits come by `OutputWeights`
    layer_attention: Sequence[Tensor] = ()  # where `attention` stands for several: each [batch, heads, beams, source]
    restrict: Callable[[Tensor], Tensor] | None = None  # sets the probabilities of forbidden tokens to 0
    origin: Tensor | None = None  # like `attention`: where the token that was just read comes from, if the model tells


class OutputWeights(NamedTuple):
    """logits = features @ table.T + bias"""

    table: keras.Variable  # [vocabulary, width]
    bias: keras.Variable | None


class TranslationModel(keras.Model):
    """A functional model from [source, decoder input] ids to logits, which can also be run a step at a time.

    `encoded` and `state` are any structures of tensors. Each tensor of `encoded` has one row for a sentence and stays
    constant. Each of `state` has one row for a hypothesis, with a sentence's beams side by side.
    """

    CONFIG: ClassVar[type[ModelConfig]]

    def __init__(self, config: ModelConfig, ids: TokenIds, inputs: list[Tensor], features: Tensor, logits: Tensor):
        super().__init__(inputs=inputs, outputs=logits, name=type(self).__name__.lower())
        self.config, self.ids, self._features = config, ids, features

    def up_to_features(self) -> keras.Model:
        """This graph short of its output layer, which training fuses with the loss."""
        return keras.Model(self.inputs, self._features)

    def inputs_from(self, source: Tensor, shifted_target: Tensor) -> list[Tensor]:
        return [source, shifted_target]

    def factored_log_probs(self, features: Tensor, labels: Tensor) -> Tensor | None:
        """Of `labels`, [tokens], if the output layer can give them without all the logits."""
        return None

    def cell_activations(self, tokens: Tensor) -> dict[str, Tensor]:
        """The recurrent cells after each token of a text: [batch, time, width], for each named layer."""
        return {}

    def output_weights(self) -> OutputWeights:
        raise NotImplementedError

    def output_rows(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """The table and the bias of the output layer, for only these tokens."""
        table, bias = self.output_weights()
        own_bias = ops.zeros_like(tokens, "float32") if bias is None else ops.take(bias, tokens)
        return ops.take(table, tokens, axis=0), own_bias

    def token_weights(self) -> list[tuple[str, keras.Variable]]:
        """The weights that have a row for each token, each with its side: "source", "target" or "both".

        The table that the encoder reads is the first.
        """
        table, bias = self.output_weights()
        return [("both", table)] if bias is None else [("both", table), ("target", bias)]

    def encode(self, source: Tensor) -> Any:
        """What the decoder reads of `source`, which is [batch, time] ids."""
        raise NotImplementedError

    def initial_state(self, encoded: Any, beams: int) -> Any:
        raise NotImplementedError

    def step(self, tokens: Tensor, position: Tensor, state: Any, encoded: Any) -> Step:
        """Read `tokens`, [batch, beams], at the scalar `position`, and predict what follows them."""
        raise NotImplementedError

    def named_weights(self) -> dict[str, keras.Variable]:
        """`weights`, each under the names of the layers around it, as in "encoder_1/self_attention/merge/kernel"."""
        names: dict[int, str] = {}

        def visit(layer: keras.layers.Layer, prefix: str) -> None:
            for inner in layer._flatten_layers(include_self=False, recursive=False):  # Keras has no public walk
                visit(inner, f"{prefix}{inner.name}/")
            for weight in layer.weights:
                names.setdefault(id(weight), prefix + weight.name)

        visit(self, "")
        return {names[id(weight)]: weight for weight in self.weights}

    def get_config(self) -> dict[str, Any]:
        # Precision belongs to a run on a device, not to the weights, so it is not saved.
        return {"config": dataclasses.asdict(self.config), "ids": self.ids.as_json()}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        constructor: Any = cls  # every architecture's takes these two
        return constructor(cls.CONFIG.pick(config["config"]), TokenIds(**config["ids"]))
