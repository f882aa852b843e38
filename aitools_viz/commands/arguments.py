"""The commands' arguments. Nothing heavy is imported here, so that help and mistakes are answered at once."""

import argparse
import csv
from typing import Any, NoReturn

JOBS = {
    "fill": "Fill the holes of a table, and leave everything else in its file as it is.",
    "outliers": "Add to each row how odd it is, its oddest cell, and what was expected there.",
    "synthesize": "Draw new rows that are like those of a table.",
    "predict": "Add a saved model's predictions to each row of a table.",
}


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"give a whole number from 0, not {text!r}")
    return int(text)


def _separator(text: str) -> str:
    return "\t" if text in ("tab", r"\t") else text


def _switch(meaning: str) -> dict[str, Any]:
    return {"action": argparse.BooleanOptionalAction, "help": meaning}


def _repeated(metavar: str, meaning: str) -> dict[str, Any]:
    return {"action": "append", "metavar": metavar, "help": f"{meaning}; repeat it for more"}


READER_OPTIONS: dict[str, dict[str, Any]] = {
    "encoding": {"metavar": "NAME", "help": "such as cp1252"},
    "separator": {"metavar": "CHAR", "type": _separator, "help": "one character, or tab"},
    "quote": {"metavar": "CHAR", "help": "what encloses cells, or '' for nothing"},
    "sheet": {"metavar": "NAME", "help": "of a workbook"},
    "skip_rows": {"metavar": "N", "type": _count, "help": "the lines above the table"},
    "skip_footer": {"metavar": "N", "type": _count, "help": "the rows to leave off its end"},
    "header": _switch("whether the first row holds names"),
    "names": {"metavar": "A,B,C", "type": lambda text: next(csv.reader([text]), []), "help": "the columns' names"},
    "ragged": {"choices": ("error", "skip", "pad"), "help": "for rows of another length than the first"},
    "decimal": {"metavar": "MARK", "help": "a point or a comma"},
    "day_first": _switch("whether 01/02/2024 is in February"),
    "year_first": _switch("whether 24-01-15 is in 2024"),
    "last_year": {"metavar": "YEAR", "type": _count, "help": "the latest that two digits can mean"},
    "missing": _repeated("WORD", "another word for a hole"),
    "not_missing": _repeated("WORD", "a word such as NA to keep as a label"),
    "text": _repeated("COLUMN", "a column to keep as text"),
    "numeric": _repeated("COLUMN", "a column to read as plain numbers"),
    "merge_case": _switch("whether Low and low are one label"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See {self.prog} --help.\n")


def flag_of(option: str) -> str:
    return "--" + option.replace("_", "-")


def parse(job: str, arguments: list[str]) -> argparse.Namespace:
    parser = _Parser(prog=f"aitools-viz {job}", description=JOBS[job], allow_abbrev=False)
    if job == "predict":
        parser.add_argument("model", metavar="MODEL", help="a saved model, or a Bayesian network's file")
    parser.add_argument("table", metavar="TABLE", help="CSV or other text, xlsx or Parquet; - is standard input")
    parser.add_argument("-o", "--output", metavar="FILE", help="standard output by default; the ending sets the format")
    parser.add_argument("--seed", type=_count, default=0, metavar="N", help="0 by default")
    if job == "predict":
        parser.add_argument("--target", metavar="COLUMN", help="for a density model: another column to predict")
    elif job == "synthesize":
        parser.add_argument("--rows", type=_count, metavar="N", help="as many as the table has by default")
        parser.add_argument("--no-rules", action="store_true", help="also keep rows that break a rule a <= b")
        parser.set_defaults(model=None)
    else:
        parser.add_argument("--model", metavar="FILE", help="a saved model to use, in place of one of the table itself")
    reading = parser.add_argument_group("reading the table", "What is left out is worked out from the file.")
    for option, settings in READER_OPTIONS.items():
        reading.add_argument(flag_of(option), **settings)
    return parser.parse_args(arguments)
