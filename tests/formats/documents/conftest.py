import pytest

from tests.formats.sample_files import SAMPLES


@pytest.fixture
def saved(tmp_path):
    def save(name, content=None):
        content = SAMPLES[name][0] if content is None else content
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save
