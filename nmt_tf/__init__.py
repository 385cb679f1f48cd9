"""Neural machine translation: parallel text in, one SavedModel out.

The public Python API is `load`, the `translate` and `sample` methods of what it returns, and `UserError`.
The sub-packages are internal.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from nmt_tf.errors import UserError

if TYPE_CHECKING:
    from nmt_tf.serving.translator import Translator

__version__ = "0.1.0"
__all__ = ["UserError", "load"]


def load(path: str | os.PathLike[str], **search_options: float) -> Translator:
    """Open a run folder, an export, or a folder of numbered exports.

    `search_options` are the search flags of `nmt_tf.translate`, such as `beam_size=8`. An export refuses any
    that differ from those it was written with, except `beam_size=1`.
    """
    from nmt_tf.serving.translator import StoredModel, Translator

    return Translator(StoredModel.find(path, search_options).load())
