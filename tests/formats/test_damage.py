import pytest

from tests.formats.documents.fuzzing import SAMPLES
from tests.formats.fuzz import READERS, escapes


@pytest.mark.parametrize("reader", READERS)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(reader, tmp_path):
    assert list(escapes(reader, tmp_path, range(10 if reader in ("xlsx", *SAMPLES) else 40))) == []
