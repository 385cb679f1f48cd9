"""Starting and stopping the server, which runs in a thread of its own."""

import contextlib
import logging
import socket
import threading

import uvicorn

from nmt_tf.config.serving import API_KEY_VARIABLE, CORRECTIONS_KEY_VARIABLE, ServeOptions, api_key
from nmt_tf.errors import UserError
from nmt_tf.files import user_path
from nmt_tf.server.app import application
from nmt_tf.server.corrections import Corrections
from nmt_tf.server.endpoints import Endpoints, is_loopback
from nmt_tf.server.metrics import Metrics
from nmt_tf.server.models import ServedModel, named_folders

_IDLE_SECONDS = 75  # before a connection is closed; longer than proxies keep theirs
_log = logging.getLogger(__name__)


class RunningServer:
    def __init__(self, options: ServeOptions) -> None:
        """Returns when the models are loaded and the port is open."""
        metrics, keys, folders = Metrics(), _keys(options), named_folders(options.model)
        models = {
            name: ServedModel(name, folder, options.max_queue, metrics, options.engine)
            for name, folder in folders.items()
        }
        if not (keys[API_KEY_VARIABLE] or is_loopback(options.host)):
            _log.warning(f"Anyone who can reach {options.host} can use this server. Set {API_KEY_VARIABLE}.")
        with contextlib.ExitStack() as opened:
            own_socket, corrections = opened.enter_context(_bound_socket(options)), None
            if options.corrections:
                corrections = opened.enter_context(contextlib.closing(Corrections(user_path(options.corrections))))
            for model in models.values():
                model.corrections = corrections
                model.load_newest()
            own_socket.listen()
            self._opened = opened.pop_all()
        host = f"[{options.host}]" if ":" in options.host else options.host
        self.url = f"http://{host}:{own_socket.getsockname()[1]}"
        app = application(Endpoints(options, keys, metrics), models, metrics, corrections, options.allow_origins)
        # An access log would hold users' text, as a query may.
        config = uvicorn.Config(
            app, log_config=None, log_level="error", access_log=False, ws="none", timeout_keep_alive=_IDLE_SECONDS
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._run, args=[own_socket], daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._server.should_exit = True

    def wait(self) -> None:
        self._thread.join()

    def _run(self, own_socket: socket.socket) -> None:
        with self._opened:
            self._server.run([own_socket])


def _keys(options: ServeOptions) -> dict[str, str]:
    keys = {variable: api_key(variable) for variable in (API_KEY_VARIABLE, CORRECTIONS_KEY_VARIABLE)}
    if options.corrections and keys[CORRECTIONS_KEY_VARIABLE] in ("", keys[API_KEY_VARIABLE]):
        raise UserError("--corrections needs a key of its own", f"set {CORRECTIONS_KEY_VARIABLE} to a new secret")
    return keys


def _bound_socket(options: ServeOptions) -> socket.socket:
    """A port that is taken is refused now, and not after the models have loaded."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(options.host, options.port, type=socket.SOCK_STREAM)[0]
        own = socket.socket(family, kind, protocol)
        own.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        own.bind(address)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "no such address")
        raise UserError(
            f"cannot listen on {options.host}, port {options.port} ({cause})", "change --host or --port"
        ) from None
    return own
