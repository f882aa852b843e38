"""The aitools-viz command."""

import argparse
import errno
import sys
import webbrowser
from contextlib import suppress


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(prog="aitools-viz", description="Serve the aitools-viz app on this machine.")
    parser.add_argument("table", nargs="?", metavar="TABLE", help="a table's file, a saved model, or a built-in table")
    parser.add_argument("--port", type=int, default=5006, metavar="N", help="5006 by default; 0 takes any free port")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    options = parser.parse_args(arguments)
    if not 0 <= options.port <= 65535:
        parser.error(f"the port must be from 0 to 65535, not {options.port}")
    _serve(options.table, options.port, not options.no_browser)


def _serve(table: str | None, port: int, opens_browser: bool) -> None:
    # Imported here, so that --help answers at once.
    from aitools_viz.dashboards.server import HOST, start_server
    from aitools_viz.labs.opening import open_argument

    try:
        opened = None if table is None else open_argument(table)
    except (OSError, ValueError) as problem:
        sys.exit(f"aitools-viz: cannot open {table}: {problem}")
    try:
        server = start_server(port, opened)
    except OSError as problem:
        cause = "is already in use" if problem.errno == errno.EADDRINUSE else f"cannot be used ({problem.strerror})"
        sys.exit(f"aitools-viz: port {port} {cause}. Choose another with --port N, or any free one with --port 0.")
    address = f"http://{HOST}:{server.port}/"
    print(f"aitools-viz is at {address}  (Ctrl+C stops it)", flush=True)
    if opens_browser:
        webbrowser.open(address)
    with suppress(KeyboardInterrupt):
        server.io_loop.start()
