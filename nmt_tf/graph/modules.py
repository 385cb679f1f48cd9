"""Putting a model, its vocabulary and its policy together as one module with signatures."""

from nmt_tf.config.search import SearchConfig
from nmt_tf.config.tasks import LANGUAGE_MODELLING
from nmt_tf.graph.built_in import BuiltIn
from nmt_tf.graph.language_model import LanguageModelModule
from nmt_tf.graph.signatures import TranslationModule
from nmt_tf.graph.stages import TextStages
from nmt_tf.models.base import TranslationModel
from nmt_tf.search.decoder import Decoder
from nmt_tf.search.hosted import Network
from nmt_tf.text.policy import TextPolicy
from nmt_tf.vocabulary.subwords import Vocabulary

Module = TranslationModule | LanguageModelModule


def module_of(
    model: TranslationModel, vocabulary: Vocabulary, policy: TextPolicy, search: SearchConfig, built_in: BuiltIn
) -> Module:
    """Validation, a run folder and an export all run this."""
    if model.config.TASK == LANGUAGE_MODELLING:
        return LanguageModelModule(model, vocabulary, policy, search)
    stages = TextStages(policy, vocabulary, search, built_in)
    return TranslationModule(stages, decoder_of(model, stages, built_in), search)


def decoder_of(network: Network, stages: TextStages, built_in: BuiltIn) -> Decoder:
    return Decoder(network, stages.config, stages.token_rules(), built_in.lexicon, built_in.xla)
