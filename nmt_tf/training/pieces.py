"""A gradient joins its variables' values end to end, in as few vectors as it can, so that few ops sum and check it."""

from collections.abc import Sequence

_MOST_VALUES = 2**30  # in one vector; a GPU's kernels count in int32


def pieces_of(sizes: Sequence[int]) -> list[slice]:
    """Which of the variables, whose gradients have `sizes`, go into each vector."""
    pieces, start, total = [], 0, 0
    for number, size in enumerate(sizes):
        if total and total + size > _MOST_VALUES:
            pieces.append(slice(start, number))
            start, total = number, 0
        total += size
    return [*pieces, slice(start, len(sizes))]
