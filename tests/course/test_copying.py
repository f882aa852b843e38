import re
import socket
from pathlib import Path

import pytest

from aitools_viz import cli
from aitools_viz.course import copy_course, course_files


def test_the_notebooks_come_in_the_order_of_their_numbers():
    assert [int(file.name.split("-")[0]) for file in course_files()] == list(range(1, 13))


def test_copying_adds_only_what_is_missing(tmp_path):
    folder = tmp_path / "new" / "course"
    edited, deleted, linked, *rest = copy_course(folder)
    assert [file.read_bytes() for file in rest] == [file.read_bytes() for file in course_files()[3:]]
    edited.write_text("my work")
    deleted.unlink()
    linked.unlink()
    linked.symlink_to(tmp_path / "elsewhere")

    assert copy_course(folder) == [deleted]
    assert edited.read_text() == "my work"
    assert not (tmp_path / "elsewhere").exists()


def test_the_command_copies_and_then_opens_jupyterlab(tmp_path, monkeypatch, capsys):
    opened = []
    monkeypatch.setattr(cli, "open_jupyterlab", lambda *arguments: opened.append(arguments))
    monkeypatch.chdir(tmp_path)
    cli.main(["notebooks", "--port", "0"])
    cli.main(["notebooks", "aitools-viz-course", "--port", "0", "--no-browser"])

    count = str(len(course_files()))
    assert re.findall(r"(\d+) copied, (\d+) kept", capsys.readouterr().out) == [(count, "0"), ("0", count)]
    assert [(folder, host, port > 0, *rest) for folder, host, port, *rest in opened] == [
        (Path("aitools-viz-course"), "127.0.0.1", True, True, "1-growing-a-tree.ipynb"),
        (Path("aitools-viz-course"), "127.0.0.1", True, False, None),
    ]


def test_a_taken_port_and_a_file_for_a_folder_are_refused_in_words(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SystemExit, match="is already in use"):
        cli.main(["notebooks", str(tmp_path), "--port", str(taken.getsockname()[1])])
    (tmp_path / "file").touch()
    with pytest.raises(SystemExit, match="Name another folder"):
        cli.main(["notebooks", str(tmp_path / "file"), "--port", "0"])
