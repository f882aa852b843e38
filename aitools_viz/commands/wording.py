"""The core's messages name arguments and functions. On a command line they name its options instead."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

from aitools_viz.commands.arguments import READER_OPTIONS, flag_of

_PHRASES = {
    " For a table, use read_table.": " The model comes first, and the table second.",
    "Read the file with day_first": "Use --day-first or --no-day-first",
    "set separator": "use --separator",
    "with encoding=": "with --encoding ",
    "with names=[...]": "with --names",
    "skip_rows and skip_footer": "--skip-rows and --skip-footer",
    "with decimal=": "with --decimal ",
    "Download it as CSV.": "Write it as CSV.",
}
_FOR_PYTHON = re.compile(
    r" To learn from one, name it as in categorical=.*|, or use split_family='threshold-single'", re.DOTALL
)
_OPTION = re.compile(rf"^({'|'.join(READER_OPTIONS)})(?= (takes|names|must) )")


def as_flags(options: Mapping[str, Any]) -> str:
    """
    >>> as_flags({"day_first": False, "missing": ["-9", "no answer"], "separator": ";"})
    "--no-day-first --missing=-9 --missing='no answer' --separator=';'"
    """
    words = []
    for name, value in options.items():
        if isinstance(value, bool):
            words.append(flag_of(name if value else f"no_{name}"))
        elif value is not None:
            items = [",".join(value)] if name == "names" else value if isinstance(value, list | tuple) else [value]
            words += [f"{flag_of(name)}={shlex.quote('tab' if item == chr(9) else str(item))}" for item in items]
    return " ".join(words)


def one_line(message: str) -> str:
    """A message or a `Notice`. No character of the user's own text can start a new line or steer the terminal."""
    text = _OPTION.sub(lambda found: flag_of(found[1]), _FOR_PYTHON.sub("", getattr(message, "doubt", message)))
    for phrase, replacement in _PHRASES.items():
        text = text.replace(phrase, replacement)
    ways = [f"{fix.label} ({as_flags(fix.options) or 'leave the option out'})" for fix in getattr(message, "fixes", ())]
    text += f" Options: {'; '.join(ways)}." * bool(ways)
    return "".join(own if own.isprintable() else " " if own.isspace() else repr(own)[1:-1] for own in text)
