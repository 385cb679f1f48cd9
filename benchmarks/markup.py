"""Documentation with tags (Hashimoto et al. 2019): whether tags survive, what they cost, and what they enclose."""

import argparse
import collections
import re
from pathlib import Path

from lxml import etree

import nmt_tf
from nmt_tf.corpus.memory import read_memory
from nmt_tf.formats.entries import ReadOptions

_TAG = re.compile(r"</?\w+>")


def _without_tags(texts: list[str]) -> list[str]:
    return [" ".join(_TAG.sub("", text).split()) for text in texts]


def _elements(text: str) -> collections.Counter[tuple[str, str]] | None:
    """Each element's name and text; None if the text is not well-formed XML."""
    try:
        root = etree.fromstring(f"<all>{text}</all>")
    except etree.XMLSyntaxError:
        return None
    return collections.Counter(
        (each.tag, " ".join("".join(each.itertext()).split())) for each in root.iterdescendants()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True, help="English to French")
    parser.add_argument("--pairs", required=True, help="markup/test.jsonl.gz; only the pairs with tags are used")
    parser.add_argument("--output", type=Path, help="a file for the translations")
    options = parser.parse_args()
    nmt_tf.tune_process()
    pairs = [pair for pair in read_memory([options.pairs], ReadOptions("en", "fr")) if _TAG.search(pair[0])]
    (sources, references), model = map(list, zip(*pairs, strict=True)), nmt_tf.load(options.model)
    tagged, plain = model.translate(sources), model.translate(_without_tags(sources))
    if options.output:
        options.output.write_text("".join(f"{text}\n" for text in tagged), encoding="utf-8")

    whole = equal = same_words = enclosed = 0
    for source, reference, text in zip(sources, references, tagged, strict=True):
        own = _elements(text)
        whole += own is not None and sorted(_TAG.findall(text)) == sorted(_TAG.findall(source))
        wanted = _elements(reference) or collections.Counter()
        equal += (wanted & (own or collections.Counter())).total()
        # Other words can't be enclosed, wherever the tags go.
        same_words += sum(count for (_, words), count in wanted.items() if words in _without_tags([text])[0])
        enclosed += wanted.total()
    bleu = (nmt_tf.scores(_without_tags(texts), _without_tags(references))["bleu"] for texts in (tagged, plain))
    print(f"well-formed, with the source's tags: {whole} of {len(pairs)}")
    print("BLEU of the words, translated with and without their tags: {:.2f}, {:.2f}".format(*bleu))
    print(f"pairs of tags that enclose what the reference's do: {equal} of {enclosed}")
    print(f"the same, of those whose words the translation has: {equal} of {same_words}")


if __name__ == "__main__":
    main()
