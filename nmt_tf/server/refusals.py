"""A request that is answered with an error."""

from nmt_tf.errors import UserError


class Refused(UserError):
    def __init__(self, status: int, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.status = status
