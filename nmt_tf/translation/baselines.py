"""What a model must beat to be of use: the source left as it is, and the best match in the memory."""

from collections.abc import Sequence

from nmt_tf.corpus.pairs import Pairs
from nmt_tf.corpus.reading import as_one_line
from nmt_tf.process import start_tensorflow


def baselines(sources: Sequence[str], memory: Pairs | None) -> dict[str, list[str]]:
    """The translations of each, by its name."""
    found = {"the source copied": list(sources)}
    return found | {"the memory's best match": best_matches(sources, memory)[0]} if memory else found


def best_matches(sources: Sequence[str], memory: Pairs) -> tuple[list[str], list[float]]:
    """The translation of the most similar source, however far it is, and that similarity. Without any, the source."""
    start_tensorflow()

    import tensorflow as tf

    from nmt_tf.text.memory import NearIndex, commonest

    entries = commonest(memory.map(as_one_line))
    targets = list(entries.values())
    numbers, similarities = (field.numpy().tolist() for field in NearIndex(list(entries)).best(tf.constant(sources)))
    matches = [
        (entries[source], 1.0)
        if source in entries
        else (targets[number] if similarity else source, min(similarity, 0.99))
        for source, number, similarity in zip(sources, numbers, similarities, strict=True)
    ]
    return [match for match, _ in matches], [similarity for _, similarity in matches]
