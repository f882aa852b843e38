"""Running a job for a person at a terminal, or for a script: a table, a line or two in words, and a status."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from aitools_viz.commands.arguments import parse
from aitools_viz.commands.wording import one_line

_INTERRUPTED, _PIPE_CLOSED = 130, 141


def run(job: str, arguments: list[str]) -> None:
    options = parse(job, arguments)
    try:
        # Imported here, so that --help answers at once.
        from aitools_viz.commands import jobs, predicting
        from aitools_viz.commands.files import Output, source_of

        with _notices() as notices:
            output = Output(options.output, filter(None, [source_of(options), options.model]))
            content, summary = getattr(predicting if job == "predict" else jobs, job)(options, output)
            output.write(content)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except BrokenPipeError:
        # The reader, such as head, has all that it wants. Python would try once more to flush, as it leaves.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_PIPE_CLOSED)
    except MemoryError:
        sys.exit(f"aitools-viz {job}: There is not enough memory for this table. Give it in parts.")
    except (OSError, ValueError) as problem:
        sys.exit(f"aitools-viz {job}: {one_line(getattr(problem, 'notice', str(problem)))}")
    for notice in dict.fromkeys(notices):
        print(f"Note: {one_line(notice)}", file=sys.stderr)
    print(one_line(summary + f" Wrote {output.name}." * (output.path is not None)), file=sys.stderr)


@contextmanager
def _notices() -> Iterator[list[str]]:
    """They wait until the job is done, so that a failure is one line. Progress shows only on a terminal."""
    from aitools_viz.core.reporting import DataWarning, collecting

    if not sys.stderr.isatty():
        with collecting() as notices:
            yield notices
        return
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        yield (notices := [])
    notices += [getattr(warning.message, "args", [""])[0] for warning in caught if warning.category is DataWarning]
