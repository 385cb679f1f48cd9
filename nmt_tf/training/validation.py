"""Scoring the model during training, on raw text and through the signatures that the export will have."""

from nmt_tf.config.run import RunConfig
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.graph.attention_maps import AttentionMaps
from nmt_tf.graph.built_in import BuiltIn
from nmt_tf.models.base import TranslationModel
from nmt_tf.scoring.figures import Figures
from nmt_tf.training.summaries import Summaries
from nmt_tf.translation.loaded_model import LoadedModel
from nmt_tf.translation.tasks import Example, behaviour_of
from nmt_tf.vocabulary.subwords import Vocabulary


class Validator:
    def __init__(self, model: TranslationModel, vocabulary: Vocabulary, config: RunConfig, pairs: Pairs) -> None:
        self._behaviour, self._pairs = behaviour_of(config.task), pairs
        self._scorer = self._behaviour.scorer(config)
        module = self._behaviour.module(model, vocabulary, config.search, BuiltIn())
        self._model = LoadedModel(module.signature_functions(), greedy=True)
        self._maps = AttentionMaps(model, vocabulary) if model.config.attends else None
        self._examples: list[Example] = []

    def measure(self) -> Figures:
        figures, self._examples = self._behaviour.validate(self._model, self._pairs, self._scorer)
        return figures

    def show(self, summaries: Summaries, step: int) -> None:
        """Give TensorBoard some of what the model wrote when it was last measured."""
        summaries.texts(step, self._behaviour.EXAMPLES_TAG, self._examples)
        if self._maps:
            maps = (self._maps.of(example["source"], example["translation"]) for example in self._examples)
            summaries.attention(step, (each.weights for each in maps))
