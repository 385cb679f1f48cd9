"""Heat maps of one sentence, by layer and head."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nmt_tf.analysis import page, pictures
from nmt_tf.analysis.inspected_run import InspectedRun, Side, Tokens
from nmt_tf.analysis.report import Report, with_page_written
from nmt_tf.config.analysis import AttentionOptions
from nmt_tf.errors import UserError
from nmt_tf.formats.streams import require_page_name
from nmt_tf.translation.opening import find_model
from nmt_tf.translation.translator import Translator

_MOST_TOKENS = 64  # of a side; a larger picture could not be read


def draw_attention(given: Mapping[str, Any]) -> Report:
    options = AttentionOptions.pick(given)
    options.require("model", "text")
    require_page_name(options.output)
    inspected = InspectedRun(options.model)
    if not (inspected.config.model.attends or inspected.config.model.ATTENDS_TO_ITS_TEXT):
        raise UserError(f"{options.model} has no attention", "give another model")
    draw = _on_the_source if inspected.config.model.attends else _on_its_own_text
    return with_page_written(draw(inspected, options), options.output)


def _on_the_source(inspected: InspectedRun, options: AttentionOptions) -> Report:
    source = _tokens(inspected, options.text, "source", "--text")
    written = options.translation or Translator(find_model(options.model)).translations([options.text])[0]
    target = _tokens(inspected, written, "target", "the translation", [options.text])
    weights, columns = _weights(inspected, source, target), [*_labels(inspected, source), "</s>"]
    drawn = _page([options.text, written], weights, [*_labels(inspected, target), "</s>"], columns)
    return Report("" if options.translation else written, drawn, weights)


def _on_its_own_text(inspected: InspectedRun, options: AttentionOptions) -> Report:
    if options.translation:
        raise UserError("--translation does not apply to a language model", "remove it")
    tokens = _tokens(inspected, options.text, "target", "--text")
    weights, labels = _weights(inspected, tokens, tokens), _labels(inspected, tokens)
    return Report("", _page([options.text], weights, [*labels, "</s>"], ["<s>", *labels]), weights)


def _tokens(inspected: InspectedRun, text: str, side: Side, name: str, sources: list[str] | None = None) -> Tokens:
    (tokens,) = inspected.tokens([text], side, name, sources)
    _check_length(name, len(tokens.ids))
    return tokens


def _weights(inspected: InspectedRun, source: Tokens, target: Tokens) -> np.ndarray:
    from nmt_tf.analysis.layer_attention import layer_attention

    return next(layer_attention(inspected, [source], [target]))


def _labels(inspected: InspectedRun, tokens: Tokens) -> list[str]:
    labels = []
    for token, spelling in zip(tokens.ids, tokens.spellings, strict=True):
        label = spelling.replace(" ", "▁") or "…"
        labels.append(f"{label} (unknown)" if token == inspected.vocabulary.ids.unknown else label)
    return labels


def _check_length(what: str, tokens: int) -> None:
    if tokens > _MOST_TOKENS:
        raise UserError(f"{what} has {tokens} tokens, and a picture can show {_MOST_TOKENS}", "give a shorter sentence")


def _page(texts: list[str], weights: np.ndarray, rows: list[str], columns: list[str]) -> str:

    legend = (
        "Each row shows where the model looked as it predicted that token. ▁ begins a word, and … is an earlier byte "
        "of the next character. The model never sees tags and other protected spans."
    )
    parts = [*map(page.sentence, texts), page.note(legend)]
    for number, heads in enumerate(weights, 1):
        maps = {"mean of the heads": heads.mean(0)} if len(heads) > 1 else {}
        maps |= {f"head {head}": values for head, values in enumerate(heads, 1)}
        figures = (page.figure(name, pictures.heat_map(values, rows, columns)) for name, values in maps.items())
        parts += page.heading(f"Layer {number}"), f'<div class="maps">{"".join(figures)}</div>'
    return page.whole("Attention", parts)
