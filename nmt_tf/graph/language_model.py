"""A language model's signatures: continuing a text, and scoring one."""

import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.graph.portions import Outputs, Signature
from nmt_tf.graph.signatures import HOTTEST, SEED, TEMPERATURE, TEXT, temperature_errors
from nmt_tf.models.base import TranslationModel
from nmt_tf.search.common import Hypotheses, Limits
from nmt_tf.search.groups import search_in_groups
from nmt_tf.search.prompted import Prompted
from nmt_tf.search.sampling import hash_rows, sample
from nmt_tf.tensors import row_lengths, true_places, value_rows
from nmt_tf.text.document import sentence_tokens
from nmt_tf.text.masking import without_marks
from nmt_tf.text.ops import first_filled, join, on_one_line, rewrite, size_errors, valid_text
from nmt_tf.text.policy import TextPolicy
from nmt_tf.text.reader import Reader
from nmt_tf.vocabulary.subwords import Vocabulary
from nmt_tf.vocabulary.tokenizer import Tokenizer, after_start, with_end

_SCORED_AT_ONCE = 1024  # tokens with padding, each of which has a row of logits


class LanguageModelModule(tf.Module):
    def __init__(
        self, model: TranslationModel, vocabulary: Vocabulary, policy: TextPolicy, config: SearchConfig
    ) -> None:
        super().__init__()
        # A graph session cannot initialise a tracked Keras model, so only its variables are attributes.
        self.model_variables = [variable.value for variable in model.weights]
        self.reader, self.tokenizer = Reader(policy, config.protect), Tokenizer(vocabulary.target, vocabulary.ids)
        self._prompted, self._ids, self._config = Prompted(model), model.ids, config
        self._logits = lambda target: model([after_start(target, model.ids)])

    def signature_functions(self) -> dict[str, Signature]:
        return {
            "serving_default": tf.function(self._continue, input_signature=[TEXT, SEED, TEMPERATURE], autograph=False),
            "score": tf.function(self._score, input_signature=[TEXT], autograph=False),
        }

    def _read(self, text: tf.Tensor) -> tuple[tf.RaggedTensor, tf.Tensor]:
        """Each row's tokens, and its error."""
        errors = size_errors(text)
        masked = self.reader.mask(tf.where(errors == "", text, ""))
        seen = on_one_line(without_marks(masked.text))
        tokens, length_errors = sentence_tokens(seen, self.tokenizer, self._config.max_output_length, "text")
        return tokens, first_filled(errors, masked.errors, length_errors)

    def _continue(self, text: tf.Tensor, seed: tf.Tensor, temperature: tf.Tensor) -> Outputs:
        config = self._config
        tokens, errors = self._read(text)
        errors = first_filled(errors, temperature_errors(temperature))
        lengths = row_lengths(tokens)
        longest = tf.where(errors == "", lengths + config.max_output_length, 0)

        def search(members: tf.Tensor) -> Hypotheses:
            prompts = with_end(tf.gather(tokens, members), self._ids)
            seeds = tf.stack([tf.gather(seed, members), hash_rows(prompts, self._ids.pad)], 1)
            limits, heat = Limits(tf.gather(longest, members)), tf.minimum(tf.gather(temperature, members), HOTTEST)
            return sample(self._prompted, prompts, limits, seeds, heat, config.top_k, config.top_p)

        found = search_in_groups(search, longest, Limits(longest), 1)
        new_lengths = tf.maximum(found.lengths - lengths[:, None], 0)
        new = found._replace(starts=found.starts + lengths, lengths=new_lengths).tokens_of()
        spelled = self.tokenizer.spell(new.values)
        added = rewrite(valid_text(join(spelled, value_rows(new), tf.size(text))), (" +", " "), (" $", ""))
        prompt = valid_text(tf.where(errors == "", text, ""))
        is_spaced = tf.strings.regex_full_match(prompt, r"(?s)(.*\s)?")
        return {"text": prompt + tf.where(is_spaced, rewrite(added, ("^ ", "")), added), "error": errors}

    def _score(self, text: tf.Tensor) -> Outputs:
        tokens, errors = self._read(text)
        lengths, order = row_lengths(tokens) + 1, true_places(errors == "")
        order = tf.gather(order, tf.argsort(tf.gather(lengths, order), direction="DESCENDING", stable=True))

        def add_group(start: tf.Tensor, log_probs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            end = start + tf.maximum(1, _SCORED_AT_ONCE // lengths[order[start]])
            target = with_end(tf.gather(tokens, order[start:end]), self._ids)
            each = tf.gather(tf.nn.log_softmax(self._logits(target)), target, batch_dims=2)
            sums = tf.reduce_sum(tf.where(target != self._ids.pad, each, 0.0), 1)
            return end, tf.tensor_scatter_nd_update(log_probs, order[start:end, None], sums)

        first = 0, tf.zeros_like(lengths, tf.float32)
        _, log_probs = tf.while_loop(lambda start, _: start < tf.size(order), add_group, first, parallel_iterations=1)
        return {"log_prob": log_probs, "tokens": tf.where(errors == "", lengths, 0), "error": errors}
