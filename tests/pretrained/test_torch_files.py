"""torch.save of PyTorch 2.13 wrote the two files, from the tensors that the first test describes."""

import os
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from nmt_tf.errors import UserError
from nmt_tf.pretrained.model_files import ModelFiles

FILES = Path(__file__).parent / "torch_files"
each_layout = pytest.mark.parametrize("name", ["archive.bin", "old.bin"])


def read(folder):
    return ModelFiles(str(folder), folder).read_weights()


@each_layout
def test_views_and_types_are_read_without_pytorch(name, tmp_path):
    shutil.copy(FILES / name, tmp_path / "pytorch_model.bin")
    whole = np.arange(12, dtype=np.float32).reshape(3, 4) / 4
    expected = {"whole": whole, "turned": whole.T, "part": whole[1:, 1:3], "half": whole, "brain": whole}
    np.testing.assert_equal(read(tmp_path), expected | {"parameter": whole + 1, "count": np.float32(7)})


@each_layout
def test_a_file_that_is_cut_short_anywhere_is_refused(name, tmp_path):
    content = (FILES / name).read_bytes()
    for end in range(0, len(content), 7):
        (tmp_path / "pytorch_model.bin").write_bytes(content[:end])
        with pytest.raises(UserError, match="damaged"):
            read(tmp_path)


@pytest.mark.parametrize("is_zipped", [True, False])
def test_a_pickle_cannot_call_a_function(is_zipped, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    file, content = tmp_path / "pytorch_model.bin", pickle.dumps({"weight": MakesAFolder()})
    file.write_bytes(content)
    if is_zipped:
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("model/data.pkl", content)
    with pytest.raises(UserError, match="more than weights"):
        read(tmp_path)
    assert not (tmp_path / "made").exists()


def test_a_tensor_cannot_reach_past_its_storage(tmp_path):
    content, offset_of_part = (FILES / "old.bin").read_bytes(), b"QK\x05"
    assert content.count(offset_of_part) == 1
    (tmp_path / "pytorch_model.bin").write_bytes(content.replace(offset_of_part, b"QK\x07"))
    with pytest.raises(UserError, match="damaged"):
        read(tmp_path)
