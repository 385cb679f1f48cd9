"""The text stages, for tests that need no model."""

from nmt_tf.config.search import SearchConfig
from nmt_tf.graph.built_in import BuiltIn
from nmt_tf.graph.stages import TextStages

_made = {}


def stages_for(policy, vocabulary, **options):
    """Made once, so that each is traced once."""
    key = id(policy), id(vocabulary), tuple(options.items())
    if key not in _made:
        _made[key] = TextStages(policy, vocabulary, SearchConfig(**options), BuiltIn())
    return _made[key]
