"""What a validation gives: BLEU and chrF, or a language model's perplexity."""

from collections.abc import Mapping
from typing import Any

Figures = dict[str, float]
LABELS = {"bleu": "BLEU", "chrf": "chrF", "perplexity": "perplexity"}


def quality(figures: Mapping[str, Any]) -> tuple[float, ...]:
    """A key to rank validations by; higher is better. chrF breaks ties in BLEU, as when BLEU is still 0."""
    return (-figures["perplexity"],) if "perplexity" in figures else (figures["bleu"], figures["chrf"])


def in_words(figures: Figures) -> str:
    return ", ".join(f"{LABELS[name]} {value:,.2f}" for name, value in figures.items())
