import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import aitools_viz
from aitools_viz.core import kernel_cache

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs owners and modes")


def test_kernels_run_where_no_cache_folder_can_be_written(tmp_path):
    package, home, temporary = tmp_path / "aitools_viz", tmp_path / "home", tmp_path / "tmp"
    shutil.copytree(Path(aitools_viz.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in a folder's place stops even root.
    for blocked in home, *(file.with_name("__pycache__") for file in package.rglob("__init__.py")):
        blocked.touch()
    temporary.mkdir()
    program = (
        "import numpy as np; from aitools_viz.core.compositional import entropy\n"
        "print(entropy._renumber(np.array([7, 9, 7])), entropy.__file__)"
    )
    environment = {"HOME": str(home), "TMPDIR": str(temporary), "PATH": os.environ["PATH"]}
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.stdout.startswith(f"2 {package.resolve()}"), done.stderr
    assert list(temporary.rglob("*.nbi"))


def test_a_folder_that_others_can_write_to_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    lasting = Path(kernel_cache._private_folder())
    assert kernel_cache._private_folder() == str(lasting)
    lasting.chmod(0o777)
    other = Path(kernel_cache._private_folder())
    assert other != lasting and other.stat().st_mode & 0o077 == 0
