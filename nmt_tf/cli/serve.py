"""Serve exports over HTTP, with the REST APIs of TF Serving, LibreTranslate and DeepL, and a page at /.

If the environment variable NMT_TF_API_KEY is set, clients must send that key. A new numbered export is taken up without
a restart. SIGTERM or Ctrl-C stops the server once it has answered the clients that are waiting.
"""

import signal
from typing import Any

import nmt_tf
from nmt_tf.cli.command import Command
from nmt_tf.config.serving import ServeOptions


def _serve(given: dict[str, Any]) -> None:
    with nmt_tf.Server(**given) as server:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: server.stop())
        print(f"Listening on {server.url}", flush=True)
        server.wait()


COMMAND = Command("nmt_tf.serve", __doc__, (ServeOptions,), _serve)
