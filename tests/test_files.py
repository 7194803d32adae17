import errno

import pytest

from segmenter.errors import SegmenterError
from segmenter.files import atomic_write
from segmenter.tables import csv_bytes, write_csv


@pytest.mark.parametrize(
    ("fault", "seen"),
    [(OSError(errno.ENOSPC, "No space left"), SegmenterError), (KeyboardInterrupt,) * 2],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, fault, seen):
    path = tmp_path / "a.png"
    path.write_bytes(b"old")
    with pytest.raises(seen), atomic_write(path) as file:
        file.write(b"half")
        raise fault
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"old"


def test_csv_keeps_text_as_text_and_numbers_as_numbers(tmp_path):
    rows = [{"name": "=1+1", "mean": -1.5}, {"name": '葉, "a"', "mean": float("nan")}]
    write_csv(tmp_path / "t.csv", ["name", "mean"], rows)
    expected = 'name,mean\r\n\'=1+1,-1.5\r\n"葉, ""a""",\r\n'.encode("utf-8-sig")
    assert (tmp_path / "t.csv").read_bytes() == csv_bytes(["name", "mean"], rows) == expected
