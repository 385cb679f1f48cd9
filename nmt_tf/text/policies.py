"""The text policies by name, and how a run folder stores its own."""

from nmt_tf.errors import UserError
from nmt_tf.files import read_json, write_json
from nmt_tf.runs.folder import RunFolder
from nmt_tf.text.policy import StandIns, StripSpans, TextPolicy
from nmt_tf.text.slot_policy import SlotPolicy

POLICIES: dict[str, type[TextPolicy]] = {policy.NAME: policy for policy in (StripSpans, StandIns, SlotPolicy)}


def policy_named(name: str) -> type[TextPolicy]:
    if name not in POLICIES:
        raise UserError(f"this nmt_tf has no text policy {name!r}", "upgrade nmt_tf")
    return POLICIES[name]


def load_policy(run: RunFolder) -> TextPolicy:
    """With what it learned from the run's text. A policy that learns nothing has no file."""
    kind = policy_named(run.policy_name())
    return kind.from_json(read_json(run.policy_file)) if kind().as_json() else kind()


def save_policy(policy: TextPolicy, run: RunFolder) -> None:
    if content := policy.as_json():
        write_json(run.policy_file, content)
