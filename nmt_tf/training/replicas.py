"""The devices and workers that share each batch, on tf.distribute."""

import contextlib
import signal
import threading
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from nmt_tf.config.cluster import ALONE, Worker
from nmt_tf.errors import UserError
from nmt_tf.training.devices import has_gpu
from nmt_tf.training.roll_call import hand_port_to_tensorflow

_GATHERED = 2**18  # numbers in one message


def copies(value: tf.Variable) -> Sequence[tf.Variable]:
    """A variable's copy on each device."""
    return value.values if isinstance(value, tf.distribute.DistributedValues) else (value,)


class Replicas:
    """The devices of this worker, and its connection to the other workers.

    With several workers, create this before any tensor, and call its methods in the same order on every worker.
    """

    def __init__(self, worker: Worker = ALONE) -> None:
        self.worker, self._strategy = worker, _strategy(worker)
        self.devices = len(self._strategy.extended.worker_devices) if self._strategy else 1  # of this worker
        self._sum = tf.function(lambda values: self.run(_all_reduce, [(value,) for value in values]), autograph=False)

    @property
    def description(self) -> str:
        devices = "devices each" if self.worker.of > 1 else "devices"
        counts = {"workers": self.worker.of, devices: self.devices}
        return " with ".join(f"{count} {name}" for name, count in counts.items() if count > 1)

    def scope(self) -> contextlib.AbstractContextManager[None]:
        """The scope to create variables in.

        A worker with one device gets plain variables. They stay equal across workers because all apply the same
        updates.
        """
        return self._strategy.scope() if self._strategy and self.devices > 1 else contextlib.nullcontext()

    def run(self, function: Callable[..., Any], arguments: Sequence[Sequence[tf.Tensor]]) -> Sequence[Any]:
        """`function` on each of this worker's devices, with its own arguments. Only for use in a tf.function."""
        assert self._strategy, "a lone device needs no strategy"
        own = self._strategy.experimental_distribute_values_from_function(
            lambda context: tuple(arguments[context.replica_id_in_sync_group % self.devices])
        )
        # Hide `function` in a lambda. Given a tf.function directly, the strategy may trace all replicas into that one
        # function, and XLA cannot compile across devices.
        return self._strategy.experimental_local_results(self._strategy.run(lambda *given: function(*given), own))

    def sum(self, values: Sequence[tf.Tensor]) -> Sequence[tf.Tensor]:
        """Take one tensor for each local device, and give each device the sum over all devices of all workers."""
        return self._sum(values) if self._strategy else values

    def exchange(self, *numbers: float) -> np.ndarray:
        """Wait for every worker to call this, and give all their `numbers` as [workers, numbers], the chief first."""
        table = np.zeros((self.devices, self.worker.of, len(numbers)))
        table[0, self.worker.number] = numbers
        return self.sum(list(map(tf.constant, table)))[0].numpy() if self.worker.of > 1 else table[0]

    def gather(self, values: np.ndarray) -> np.ndarray:
        """Every worker's `values` end to end, the chief's first. They are whole numbers, such as token ids."""
        if self.worker.of == 1:
            return values
        edges = np.cumsum([0, *self.exchange(len(values))[:, 0].astype(int)])
        # A collective has one shape, and on a GPU no kernel for int32. float32 is exact up to 16 million.
        pieces = np.zeros((-(-edges[-1] // _GATHERED), _GATHERED), np.float32)
        pieces.flat[edges[self.worker.number] : edges[self.worker.number + 1]] = values
        others = [tf.zeros(_GATHERED)] * (self.devices - 1)
        for piece in pieces:
            piece[:] = self.sum([tf.constant(piece), *others])[0]
        return pieces.ravel()[: edges[-1]].astype(values.dtype)

    def wait(self) -> None:
        self.exchange(0)

    def require_same(self, facts: Mapping[str, object]) -> None:
        table = self.exchange(*(zlib.crc32(repr(fact).encode()) for fact in facts.values()))
        for name, column in zip(facts, table.T, strict=True):
            if (column != column[0]).any():
                raise UserError(
                    f"worker {np.argmax(column != column[0])} and the chief differ in {name}",
                    "give all the same command and the same files, and one run folder on a shared file system",
                )

    @contextlib.contextmanager
    def together(self) -> Iterator[None]:
        """No worker leaves the block before all have come to its end."""
        try:
            yield
            self.wait()
        except (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError):
            if self.worker.of == 1:
                raise
            raise UserError(
                "a worker was lost", "start all workers again, and they go on from the checkpoint"
            ) from None


def _strategy(worker: Worker) -> "tf.distribute.Strategy | None":
    if worker.of > 1:
        on_sigterm, ways = signal.getsignal(signal.SIGTERM), tf.distribute.experimental.CommunicationImplementation
        # Left to choose, TensorFlow sends GPUs' gradients around a ring of gRPC connections.
        options = tf.distribute.experimental.CommunicationOptions(implementation=ways.NCCL if has_gpu() else ways.AUTO)
        hand_port_to_tensorflow()
        try:
            strategy = tf.distribute.MultiWorkerMirroredStrategy(communication_options=options)
        except tf.errors.OpError as error:
            raise UserError(
                f"worker {worker.number} could not join the others ({error.message.splitlines()[0]})",
                "check that its port in TF_CONFIG is free, and that all workers were started",
            ) from None
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_sigterm or signal.SIG_DFL)  # TensorFlow's own handler would not stop it
        return strategy
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    return tf.distribute.MirroredStrategy(devices) if len(devices) > 1 else None


def _all_reduce(value: tf.Tensor) -> tf.Tensor:
    # Identity places the value on this replica's device.
    return tf.distribute.get_replica_context().all_reduce("SUM", tf.identity(value))
