"""Options of the HTTP server."""

import dataclasses
import os
import re

from nmt_tf.config.options import Options, option, paths, several
from nmt_tf.config.translating import ENGINE_HELP, ENGINES
from nmt_tf.errors import UserError

API_KEY_VARIABLE = "NMT_TF_API_KEY"  # not a flag, as other users can read a process's flags
CORRECTIONS_KEY_VARIABLE = "NMT_TF_CORRECTIONS_KEY"
MODEL_HEADER = "Model-Checksum"  # of an answer to predict; it covers the weights, search, memory and glossary
_ORIGIN = r"[a-z][a-z0-9+.-]*://[a-z0-9.:\[\]_-]+"


def api_key(variable: str = API_KEY_VARIABLE) -> str:
    key = os.environ.get(variable, "").strip()
    if not re.fullmatch("[!-~]*", key):
        raise UserError(f"{variable} cannot be sent in a header", "use only ASCII letters, digits and signs")
    return key


@dataclasses.dataclass(frozen=True)
class ServeOptions(Options):
    """The server"""

    model: tuple[str, ...] = paths(
        "A folder of numbered exports, a run folder or one export. Several are separated by commas, each as NAME=PATH "
        "or named after its folder. A lone model is named nmt."
    )
    engine: str = option("auto", ENGINE_HELP, choices=ENGINES)
    host: str = option("127.0.0.1", "The address to listen on; 0.0.0.0 admits other machines.")
    port: int = option(8501, "The port to listen on; 0 picks a free one.", minimum=0, maximum=65535)
    max_body_bytes: int = option(10_000_000, "A larger request is answered with 413.", minimum=1)
    max_queue: int = option(
        4096, "Texts that may wait for a model. A request that would exceed this is answered with 429.", minimum=1
    )
    corrections: str = option(
        "", f"A file in which to keep the pairs that are sent to /corrections. This needs {CORRECTIONS_KEY_VARIABLE}."
    )
    weblate: bool = option(
        False, 'Answer Weblate\'s probe, "test" from English into German, with that word, if no model has the pair.'
    )
    allow_origins: tuple[str, ...] = several(
        "Web sites whose pages may call the server (CORS), as in https://example.org, separated by commas."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for origin in self.allow_origins:
            if not re.fullmatch(_ORIGIN, origin):
                remedy = "write it as a browser does, in lower case and without a path, as in https://example.org"
                raise UserError(f"--allow_origins: {origin} is not an origin", remedy)
