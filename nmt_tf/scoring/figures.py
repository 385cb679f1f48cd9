"""What a validation gives: BLEU and chrF, or a language model's perplexity."""

from collections.abc import Mapping
from typing import Any

Figures = dict[str, float]
LABELS = {"bleu": "BLEU", "chrf": "chrF", "perplexity": "perplexity"}


def quality(figures: Mapping[str, Any], select_by: str) -> tuple[float, ...]:
    """A key to rank validations by; higher is better. The other score breaks ties, as when BLEU is still 0."""
    if "perplexity" in figures:
        return (-figures["perplexity"],)
    return figures[select_by], figures["bleu"], figures["chrf"]


def in_words(figures: Figures) -> str:
    each = [f"{name.removeprefix('bleu/')} {value:.1f}" for name, value in figures.items() if name.startswith("bleu/")]
    words = {name: f"{label} {figures[name]:,.2f}" for name, label in LABELS.items() if name in figures}
    if each and "bleu" in words:
        words["bleu"] += f" ({', '.join(each)})"
    return ", ".join(words.values())
