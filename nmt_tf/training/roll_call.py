"""The workers of a job tell each other whether they accept their input, before any of them loads TensorFlow.

TensorFlow has no way to call off a start, so a worker that refused would leave the others waiting in it. The roll call
borrows the chief's port, which is free until then. A worker sends its number and its answer, and the chief replies.
"""

import contextlib
import logging
import socket
import struct
import time
from collections.abc import Iterator

from nmt_tf.config.cluster import Worker, chief_address
from nmt_tf.errors import UserError

_log = logging.getLogger(__name__)
_PATIENCE = 3600.0  # seconds for the others to start; a cluster may first have to find machines for them
_PATIENCE_AFTER_REFUSING = 30.0
_QUIET = 2.0  # seconds of waiting that need no explanation
_MARK = b"nmt_tf roll call"  # which a health probe, or TensorFlow on that port, does not send
_MESSAGE = struct.Struct(f"!{len(_MARK)}si?")  # the mark, a worker's number, and whether that worker refuses
_START_AGAIN = "see its message, and start all workers again"

_is_port_taken = False


def hand_port_to_tensorflow() -> None:
    """TensorFlow keeps the port while the process lives, so a later job in this process has no roll call."""
    global _is_port_taken
    _is_port_taken = True


@contextlib.contextmanager
def roll_call(worker: Worker) -> Iterator[None]:
    """A worker checks its input in this block. If the block fails on any worker, it raises an error on all of them."""
    if worker.of == 1 or _is_port_taken:
        yield
        return
    # The chief listens from the start, so that the others notice if it is killed.
    with _listener() if worker.is_chief else contextlib.nullcontext() as listener:

        def meet(refusal: Exception | None) -> int | None:
            return _call(listener, worker, refusal) if listener else _answer(worker, refusal)

        try:
            yield
        except Exception as error:
            with contextlib.suppress(UserError):
                meet(error)
            raise
        refuser = meet(None)
    if refuser is not None:
        raise UserError(f"{f'worker {refuser}' if refuser else 'the chief'} refused its input", _START_AGAIN)


def _listener() -> socket.socket:
    _, port = chief_address()
    try:
        if socket.has_dualstack_ipv6():
            return socket.create_server(("", port), family=socket.AF_INET6, dualstack_ipv6=True)
        return socket.create_server(("", port))
    except OSError as error:
        raise UserError(
            f"the chief cannot listen on port {port} ({error.strerror})", "check that its port in TF_CONFIG is free"
        ) from None


def _call(listener: socket.socket, chief: Worker, refusal: Exception | None) -> int | None:
    """Hear every other worker, and tell all of them the outcome. Gives the number of a worker that refuses."""
    refuser = chief.number if refusal else None
    missing, present = set(range(1, chief.of)), list[socket.socket]()
    with contextlib.ExitStack() as stack:
        listener.settimeout(_QUIET)
        for _ in _attempts(chief, refusal):
            with contextlib.suppress(OSError):
                connection = stack.enter_context(listener.accept()[0])
                connection.settimeout(_QUIET)
                number, refuses = _received(connection)
                missing.discard(number)
                present.append(connection)
                refuser = number if refuses and refuser is None else refuser
            while present and (refuser is not None or not missing):
                with contextlib.suppress(OSError):
                    present.pop().sendall(_MESSAGE.pack(_MARK, refuser or 0, refuser is not None))
            if not missing:
                return refuser
    if refuser is None:
        raise UserError(f"worker {min(missing)} did not start in time", "start all workers again")
    return refuser


def _answer(worker: Worker, refusal: Exception | None) -> int | None:
    """Report to the chief, and wait for as long as it reads its input. Gives the number of a worker that refuses."""
    for _ in _attempts(worker, refusal):
        try:
            connection = socket.create_connection(chief_address(), _QUIET)
        except OSError:
            time.sleep(0.1)
            continue
        with connection:
            connection.settimeout(None)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
            try:
                connection.sendall(_MESSAGE.pack(_MARK, worker.number, bool(refusal)))
                number, refuses = (worker.number, True) if refusal else _received(connection)
            except OSError:
                raise UserError("the chief stopped before training began", _START_AGAIN) from None
        return number if refuses else None
    raise UserError("the chief did not start in time", "check its address in TF_CONFIG, and start all workers again")


def _attempts(worker: Worker, refusal: Exception | None) -> Iterator[None]:
    began, has_explained = time.monotonic(), False
    while (waited := time.monotonic() - began) < (_PATIENCE_AFTER_REFUSING if refusal else _PATIENCE):
        if waited >= _QUIET and not has_explained:
            why = f", to tell them of its refusal: {refusal}" if refusal else ""
            _log.info(f"Worker {worker.number} is waiting for all {worker.of} to start{why}.")
            has_explained = True
        yield


def _received(connection: socket.socket) -> tuple[int, bool]:
    with connection.makefile("rb") as stream:
        message = stream.read(_MESSAGE.size)
    if len(message) < _MESSAGE.size or not message.startswith(_MARK):
        raise ConnectionError("no message of the roll call")
    return _MESSAGE.unpack(message)[1:]
