"""A request that is answered with an error."""

from nmt_tf.errors import UserError


class Refused(UserError):
    def __init__(self, status: int, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.status = status


def client_left() -> Refused:
    """Only the metrics show it. The status is the one that nginx logs."""
    return Refused(499, "the client has left", "wait for the answer")
