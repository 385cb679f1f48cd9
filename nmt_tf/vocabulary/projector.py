"""Tokens as the labels of word vectors, and the files of TensorBoard's embedding projector."""

from collections.abc import Iterator, Sequence

import numpy as np

from nmt_tf.vocabulary.slots import legible
from nmt_tf.vocabulary.subwords import BYTE_PIECE, Vocabulary


def labelled_tokens(vocabulary: Vocabulary) -> dict[str, int]:
    """The target's tokens that spell text. A piece that does not begin a word has ## in front."""
    ids = vocabulary.ids
    return {
        piece[1:] if piece.startswith("▁") else f"##{piece}": token
        for token, piece in enumerate(vocabulary.target.all_pieces())
        if token not in (ids.pad, ids.unknown, ids.start, ids.end)
        and piece != "▁"
        and legible(piece) == piece
        and piece.split() == [piece]
        and not BYTE_PIECE.fullmatch(piece)
    }


def projector_files(labels: Sequence[str], vectors: np.ndarray) -> dict[str, str]:
    """Their texts by their names. The file that names the others is last."""
    config = 'embeddings { tensor_name: "embeddings" tensor_path: "vectors.tsv" metadata_path: "labels.tsv" }'
    files = {"vectors.tsv": written_vectors(vectors, "\t"), "labels.tsv": labels, "projector_config.pbtxt": [config]}
    return {name: "".join(f"{line}\n" for line in lines) for name, lines in files.items()}


def written_vectors(vectors: np.ndarray, separator: str) -> Iterator[str]:
    template = separator.join(["%.6g"] * vectors.shape[1])
    return (template % tuple(vector.tolist()) for vector in vectors)
