import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from vrdu.errors import VrduError
from vrdu.files import replacing

KILLED = """
import os, pathlib, sys
from vrdu.files import replacing
with replacing(pathlib.Path(sys.argv[1])) as draft:
    draft.write_text("half")
    draft.with_name("scratch").write_text("of a library")
    os.kill(os.getpid(), 9)
"""


def test_a_killed_writer_leaves_the_old_file_and_the_next_clears_up(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")
    assert subprocess.run([sys.executable, "-c", KILLED, path]).returncode == -9
    assert path.read_text() == "old"
    assert all(each.name.startswith(".") for each in tmp_path.iterdir() if each != path)
    with replacing(path) as draft, draft.open("a") as file:
        file.write("new")
    assert path.read_text() == "new"
    assert list(tmp_path.iterdir()) == [path]


def test_writers_of_one_file_do_not_mix(tmp_path):
    def write(letter):
        with replacing(tmp_path / "out") as draft, draft.open("wb", buffering=0) as file:
            for _ in range(200):
                file.write(letter.encode())

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "abcdefgh"))
    text = (tmp_path / "out").read_text()
    assert text == text[0] * 200
    assert [each.name for each in tmp_path.iterdir()] == ["out"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_named(tmp_path):
    with pytest.raises(VrduError, match=r"No space left.*make room"), replacing(tmp_path / "out") as draft:
        draft.symlink_to("/dev/full")
        draft.write_text("text")
    assert not list(tmp_path.iterdir())
