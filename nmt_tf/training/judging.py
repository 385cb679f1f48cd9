"""Scoring a translator or a language model on a run's validation or test set."""

from collections.abc import Sequence
from typing import NamedTuple

from nmt_tf.config.run import RunConfig
from nmt_tf.config.tasks import LANGUAGE_MODELLING, TRANSLATION
from nmt_tf.config.translating import SET_BATCH_SIZE
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.corpus.prepared import DirectedPairs
from nmt_tf.scoring.calibration import LEAST_CONFIDENCE, least_confidence
from nmt_tf.scoring.directions import quick_figures, together
from nmt_tf.scoring.figures import Figures
from nmt_tf.scoring.metrics import Scorer, Scores
from nmt_tf.translation.evaluation import perplexity_of
from nmt_tf.translation.files import sampling_columns
from nmt_tf.translation.translator import Translator

Example = dict[str, str]  # texts by their labels, such as "source" and "translation"
_EXAMPLES = 3


class Evaluation(NamedTuple):
    scores: Scores
    examples: list[Example]
    text_to_try: str  # an input for the model


def scorer_for(config: RunConfig) -> Scorer:
    """Of the first target language, once all are known to have their tokenisers."""
    if config.task == LANGUAGE_MODELLING:
        return Scorer()  # no BLEU is computed, so the language's tokeniser need not be installed
    first, *_ = (Scorer(target, tokenize=config.training.tokenize) for _, target in config.data.directions)
    return first


def quick_scores(translator: Translator, pairs: Pairs, scorer: Scorer) -> tuple[Figures, list[Example]]:
    """The figures that choose among a run's checkpoints."""
    if translator.model.task == LANGUAGE_MODELLING:
        return {"perplexity": perplexity_of(translator.model, pairs.targets)["perplexity"]}, _samples(translator, "")
    translations, confidences = translations_and_confidences(translator, pairs.sources)
    if isinstance(pairs, DirectedPairs):
        figures = quick_figures(scorer, translations, pairs)
    else:
        figures = dict(zip(TRANSLATION.metrics, scorer.bleu_and_chrf(translations, pairs.targets), strict=True))
    figures[LEAST_CONFIDENCE] = least_confidence(pairs.sources, translations, pairs.targets, confidences)
    return figures, _examples(pairs, translations)


def translations_and_confidences(translator: Translator, sources: Sequence[str]) -> tuple[list[str], list[float]]:
    rows = list(translator.in_batches("", {"text": sources}, SET_BATCH_SIZE))
    return [row["translation"] for row in rows], [row["confidence"] for row in rows]


def full_scores(translator: Translator, pairs: Pairs, scorer: Scorer) -> Evaluation:
    """The scores that end a run."""
    if translator.model.task == LANGUAGE_MODELLING:
        prompt = pairs.targets[0].split()[0]
        return Evaluation(perplexity_of(translator.model, pairs.targets), _samples(translator, prompt), prompt)
    translations = translator.translations(pairs.sources)
    if isinstance(pairs, DirectedPairs):
        each = {
            direction: scorer.for_language(direction[1]).report(translations[own], [pairs.targets[own]])
            for direction, own in pairs.directions.items()
        }
        scores = together(each)
    else:
        scores = scorer.report(translations, [pairs.targets])
    return Evaluation(scores, _examples(pairs, translations), pairs.sources[0])


def _examples(pairs: Pairs, translations: list[str]) -> list[Example]:
    """The first pairs, taken from each direction in turn."""
    parts = list(pairs.directions.values()) if isinstance(pairs, DirectedPairs) else [slice(0, len(pairs))]
    rows = [part.start + n for n in range(_EXAMPLES) for part in parts if part.start + n < part.stop][:_EXAMPLES]
    return [{"source": pairs.sources[n], "translation": translations[n], "reference": pairs.targets[n]} for n in rows]


def _samples(translator: Translator, prompt: str) -> list[Example]:
    rows = translator.rows("sample", sampling_columns([prompt] * _EXAMPLES, seed=0, temperature=1.0))
    return [{"sample": row["text"]} for row in rows]
