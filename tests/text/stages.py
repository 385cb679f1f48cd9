"""The text stages, for tests that need no model."""

from nmt_tf.config.search import SearchConfig
from nmt_tf.graph.built_in import BuiltIn
from nmt_tf.graph.stages import TextStages


def stages_for(policy, vocabulary, **options):
    return TextStages(policy, vocabulary, SearchConfig(**options), BuiltIn())
