"""One sentence's whole search, from the encoder to the last step, as one XLA program.

XLA compiles a program for each shape, which takes seconds, so the sentence is padded to one of a few lengths. Batches
are left to the plain graph: it drops finished sentences and keeps two cores busy, and a compiled search does neither.
"""

import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.search.common import Hypotheses
from nmt_tf.search.hosted import Network
from nmt_tf.search.output_layer import TransposedOutput
from nmt_tf.search.rules import Group, Search, TokenRules, search_group
from nmt_tf.search.shortlist import Shortlist, Shortlisted

TIMES = (16, 24, 48)  # tokens of the source, with its end token
MOST_SENTENCES = 4  # of a request; more are faster as a batch


class CompiledSearch:
    """A sentence whose search outlasts the steps of its shape gets a length and a log-probability of 0."""

    def __init__(
        self, search: Search, model: Network, rules: TokenRules, config: SearchConfig, shortlist: Shortlist | None
    ) -> None:
        self._search, self._model, self._rules, self._config = search, model, rules, config
        self._shortlist, self._whole = shortlist, None if shortlist else TransposedOutput(model)
        self.variables = self._whole.variables if self._whole else []
        self._traced: tf.types.experimental.ConcreteFunction | None = None
        self._example: Group | None = None

    def __call__(self, group: Group) -> Hypotheses:
        """`group` is one sentence, no longer than the last of `TIMES`."""
        if self._traced is None:  # a second trace would be compiled anew
            self._example = tf.nest.map_structure(_of_any_size, group)
            self._traced = tf.function(self._padded_search, autograph=False).get_concrete_function(self._example)
        return self._traced(group)

    def compile_all(self) -> tf.Tensor:
        """Run each shape once, and give their number. The search must have been traced."""
        shapes, search = tf.constant([[1, time] for time in TIMES]), self._traced
        assert search

        def run(number: tf.Tensor) -> list[tf.Tensor]:
            def filled(spec: tf.TensorSpec | None) -> tf.Tensor | None:
                value = self._model.ids.end if spec and spec.shape.rank == 2 else 0
                return spec and tf.cast(tf.fill(shapes[number, : spec.shape.rank], value), spec.dtype)

            found = search(tf.nest.map_structure(filled, self._example))
            return [number + 1 + tf.reduce_max(found.lengths)]  # these are 0, but the search must not be pruned

        return tf.while_loop(lambda number: number < len(TIMES), run, [0], parallel_iterations=1)[0]

    def _padded_search(self, group: Group) -> Hypotheses:
        texts = [text for text in (group.inputs, group.suggested) if text is not None]
        time = tf.gather(TIMES, tf.searchsorted(TIMES, [tf.reduce_max([tf.shape(text)[1] for text in texts])])[0])

        def padded(field: tf.Tensor | None) -> tf.Tensor | None:
            if field is None or field.shape.rank == 1:
                return field
            return tf.pad(field, [[0, 0], [0, time - tf.shape(field)[1]]], constant_values=self._model.ids.pad)

        group = Group(*map(padded, group))
        model = Shortlisted(self._shortlist, group.inputs, fixed_size=True) if self._shortlist else self._whole
        assert model

        @tf.function(autograph=False, jit_compile=True)
        def compiled(group: Group) -> Hypotheses:
            steps = tf.shape(group.inputs)[1] * 3 // 2 + self._config.min_output_length
            found = search_group(self._search, model, group, self._rules, self._config, steps)
            return found._replace(log_probs=tf.where(found.lengths > 0, found.log_probs, 0.0))

        return compiled(group)


def _of_any_size(tensor: tf.Tensor | None) -> tf.TensorSpec | None:
    return None if tensor is None else tf.TensorSpec([None] * tensor.shape.rank, tensor.dtype)
