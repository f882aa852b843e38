"""The aitools-viz command."""

import argparse
import errno
import gc
import socket
import sys
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from aitools_viz import __version__
from aitools_viz.commands.arguments import JOBS
from aitools_viz.commands.running import run
from aitools_viz.course import copy_course, course_files, open_jupyterlab

_START_SECONDS = 10
_COURSE = {"notebooks": "Copy the course to a folder, and open JupyterLab there."}


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments and arguments[0] in JOBS:
        run(arguments[0], arguments[1:])
        return
    if arguments[:1] == ["notebooks"]:
        parser = argparse.ArgumentParser(prog="aitools-viz notebooks", description=_COURSE["notebooks"])
        meaning = "%(default)s by default; files that are already there are kept"
        parser.add_argument("folder", nargs="?", default="aitools-viz-course", metavar="DIR", help=meaning)
        options = _parse(parser, arguments[1:], port=8888)
        _teach(Path(options.folder), options.port, not options.no_browser)
        return
    parser = argparse.ArgumentParser(
        prog="aitools-viz",
        description="Serve the aitools-viz app on this machine.",
        epilog="other commands, each with its own --help:\n"
        + "\n".join(f"  aitools-viz {name:<11} {meaning}" for name, meaning in (JOBS | _COURSE).items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("table", nargs="?", metavar="TABLE", help="a table's file, a saved model, or a built-in table")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    options = _parse(parser, arguments, port=5006)
    _serve(options.table, options.port, not options.no_browser)


def _parse(parser: argparse.ArgumentParser, arguments: list[str], port: int) -> argparse.Namespace:
    parser.add_argument("--port", type=int, default=port, metavar="N", help=f"{port} by default; 0 takes any free port")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    options = parser.parse_args(arguments)
    if not 0 <= options.port <= 65535:
        parser.error(f"the port must be from 0 to 65535, not {options.port}")
    return options


def _refuse_port(port: int, problem: OSError) -> NoReturn:
    cause = "is already in use" if problem.errno == errno.EADDRINUSE else f"cannot be used ({problem.strerror})"
    sys.exit(f"aitools-viz: port {port} {cause}. Choose another with --port N, or any free one with --port 0.")


def _free_address(port: int) -> tuple[str, int]:
    try:
        with socket.create_server(("127.0.0.1", port)) as probe:
            return probe.getsockname()
    except OSError as problem:
        _refuse_port(port, problem)


def _teach(folder: Path, port: int, opens_browser: bool) -> None:
    host, port = _free_address(port)
    try:
        added = [path.name for path in copy_course(folder)]
    except OSError as problem:
        sys.exit(f"aitools-viz: cannot copy the notebooks to {folder} ({problem.strerror}). Name another folder.")
    kept = len(course_files()) - len(added)
    print(f"The course is in {folder.resolve()}: {len(added)} copied, {kept} kept.", flush=True)
    # Someone who has been here before gets the notebooks that they left open.
    open_jupyterlab(folder, host, port, opens_browser, None if kept else added[0])


def _serve(table: str | None, port: int, opens_browser: bool) -> None:
    # The start makes a great many lasting objects, and looking for garbage among them at the usual rate slows it.
    usual_rate = gc.get_threshold()
    gc.set_threshold(100_000)
    opened = None
    # Each import waits for the checks before it, so that --help and a mistake are answered soon.
    if table is not None:
        from aitools_viz.labs.workspace.opening import open_argument

        try:
            opened = open_argument(table)
        except (OSError, ValueError) as problem:
            sys.exit(f"aitools-viz: cannot open {table}: {problem}")
    _free_address(port)
    from aitools_viz.dashboards.server import HOST, Access, start_server, stop_server

    access = Access() if table is not None and Path(table).exists() else None
    try:
        server = start_server(port, opened, access)
    except OSError as problem:
        _refuse_port(port, problem)
    server.io_loop.call_later(_START_SECONDS, gc.set_threshold, *usual_rate)
    address = f"http://{HOST}:{server.port}/"
    shown, launched = (
        (f"{address}?token={access.token}", f"{address}?token={access.launch_token}") if access else (address, address)
    )
    print(f"aitools-viz is at {shown}  (Ctrl+C stops it)", flush=True)
    if opens_browser:
        webbrowser.open(launched)
    with suppress(KeyboardInterrupt):
        server.io_loop.start()
    stop_server(server)
