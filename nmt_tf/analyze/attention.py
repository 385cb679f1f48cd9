"""Heat maps of one sentence, by layer and head."""

import dataclasses
from typing import TYPE_CHECKING, Any

from nmt_tf.cli.command import Command, require
from nmt_tf.cli.process import start_tensorflow
from nmt_tf.cli.streams import require_page_name, write_text
from nmt_tf.config.options import Options, option
from nmt_tf.errors import UserError

if TYPE_CHECKING:
    import numpy as np

    from nmt_tf.analysis.subject import Tokens

_MOST_TOKENS = 64  # of a side; a larger picture could not be read


@dataclasses.dataclass(frozen=True)
class _Options(Options):
    """Attention"""

    model: str = option("", "A run folder.")
    text: str = option("", "The source sentence, or a language model's text.")
    translation: str = option("", "Its translation; the model's own if not given.")
    output: str = option("attention.html", "Where the page goes.")


def _draw(given: dict[str, Any]) -> None:
    from nmt_tf.analysis.subject import Subject
    from nmt_tf.serving.translator import StoredModel

    options = _Options.pick(given)
    require(options, "model", "text")
    require_page_name(options.output)
    subject = Subject(options.model)
    model = subject.config.model
    if not (model.attends or model.ATTENDS_TO_ITS_TEXT):
        raise UserError(f"{options.model} has no attention; give another model")
    if options.translation and not model.TRANSLATES:
        raise UserError("--translation does not apply to a language model; remove it")
    start_tensorflow()

    from nmt_tf.analysis.tracing import trace

    (source,) = subject.tokens([options.text], "source", "--text")
    _check_length("--text", len(source.ids))
    written = options.translation or options.text
    if model.TRANSLATES and not options.translation:
        written = StoredModel.find(options.model, {}).load().translate([options.text])[0].translation
        print(written)
    (target,) = subject.tokens([written], "target", "--translation")
    _check_length("the translation", len(target.ids))
    columns, rows = (_labels(side, subject.vocabulary.ids.unknown) for side in (source, target))
    columns = [*columns, "</s>"] if model.TRANSLATES else ["<s>", *columns]
    (weights,) = trace(subject, [source], [target])
    texts = [options.text, written] if model.TRANSLATES else [written]
    write_text(options.output, _page(texts, weights, [*rows, "</s>"], columns))


def _labels(tokens: "Tokens", unknown: int) -> list[str]:
    return [
        (spelling.replace(" ", "▁") or "…") + " (unknown)" * int(token == unknown)
        for token, spelling in zip(tokens.ids, tokens.spellings, strict=True)
    ]


def _check_length(what: str, tokens: int) -> None:
    if tokens > _MOST_TOKENS:
        raise UserError(f"{what} has {tokens} tokens, and a picture can show {_MOST_TOKENS}; give a shorter sentence")


def _page(texts: list[str], weights: "np.ndarray", rows: list[str], columns: list[str]) -> str:
    from nmt_tf.analysis import page, pictures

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


COMMAND = Command("nmt_tf.analyze attention", __doc__, (_Options,), _draw)
