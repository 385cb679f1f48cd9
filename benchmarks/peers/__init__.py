"""Scripts that run in a peer's own environment, and so never import nmt_tf."""
