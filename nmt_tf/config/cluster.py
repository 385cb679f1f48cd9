"""This process's place among the workers of a job, from TF_CONFIG."""

import json
import os
import re
from typing import NamedTuple

from nmt_tf.errors import UserError

_ROLES = ("chief", "worker")  # in the order in which TensorFlow numbers them
_EXAMPLE = '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}'


class Worker(NamedTuple):
    number: int = 0
    of: int = 1

    @property
    def is_chief(self) -> bool:
        return self.number == 0

    @classmethod
    def from_environment(cls) -> "Worker":
        try:
            content = json.loads(os.environ.get("TF_CONFIG") or "{}")
            if not (cluster := content.get("cluster")):
                return cls()
            tasks = [(role, index) for role in _ROLES for index in range(len(cluster.get(role, ())))]
            own = content["task"]["type"], int(content["task"]["index"])
            addresses = [address for group in cluster.values() for address in group]
            is_addressed = all(map(_is_address, addresses))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise UserError("TF_CONFIG is not understood", f"write it as {_EXAMPLE}") from None
        if others := sorted(cluster.keys() - set(_ROLES)):
            raise UserError(f"TF_CONFIG has the role {others[0]}, and only chief and worker apply", "remove it")
        if not is_addressed or len(set(addresses)) < len(addresses):
            raise UserError("TF_CONFIG must give each worker a host:port of its own", f"write it as {_EXAMPLE}")
        if len(cluster.get("chief", ())) > 1:
            raise UserError("TF_CONFIG has several chiefs", "list all but one as workers")
        if own not in tasks:
            raise UserError(f"TF_CONFIG's cluster has no {own[0]} {own[1]}", "mend its task, whose index counts from 0")
        return cls(tasks.index(own), len(tasks))


def chief_address() -> tuple[str, int]:
    """The host and the port, in a job of several workers."""
    cluster = json.loads(os.environ["TF_CONFIG"])["cluster"]
    host, _, port = next(address for role in _ROLES for address in cluster.get(role, ())).rpartition(":")
    return host.strip("[]"), int(port)


def _is_address(text: str) -> bool:
    match = re.fullmatch(r"\S+:(\d+)", text)
    return bool(match and 0 < int(match[1]) < 2**16)


ALONE = Worker()
