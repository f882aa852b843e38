"""Copying the course notebooks to a folder of the user's, and opening JupyterLab there."""

from pathlib import Path


def course_files() -> list[Path]:
    """The notebooks in order. A wheel has them inside the package, and a checkout beside it."""
    package = Path(__file__).parent
    files = list(package.glob("notebooks/*.ipynb")) or package.parent.glob("notebooks/*.ipynb")
    # A shorter number comes first, so that 10 follows 9.
    return sorted(files, key=lambda file: (file.name.find("-"), file.name))


def copy_course(folder: Path) -> list[Path]:
    """Add the notebooks that `folder` lacks, and return them. Whatever is there stays as it is."""
    folder.mkdir(parents=True, exist_ok=True)
    added = []
    for source in course_files():
        target, content = folder / source.name, source.read_bytes()
        try:
            with target.open("xb") as file:
                file.write(content)
        except FileExistsError:
            continue
        except OSError:
            # Half a notebook would be kept for ever, as if someone had edited it.
            target.unlink(missing_ok=True)
            raise
        added.append(target)
    return added


def open_jupyterlab(folder: Path, host: str, port: int, opens_browser: bool, notebook: str | None = None) -> None:
    """Serve `folder` until Ctrl+C, opening on `notebook`. JupyterLab prints its address, with the user's token."""
    from jupyterlab.labapp import LabApp

    LabApp.launch_instance(
        [
            f"--ServerApp.root_dir={folder.resolve()}",
            f"--ServerApp.ip={host}",
            f"--ServerApp.port={port}",
            "--ServerApp.port_retries=0",
            f"--ServerApp.open_browser={opens_browser}",
            "--LabApp.default_url=/lab" + (f"/tree/{notebook}" if notebook else ""),
            # Containers often have no other user.
            "--ServerApp.allow_root=True",
            # The course needs no network, so JupyterLab should not look for one.
            f"--LabApp.app_settings_dir={Path(__file__).with_name('jupyterlab_settings')}",
            "--LabApp.news_url=None",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LabApp.extension_manager=readonly",
        ]
    )
