"""Writes the guard files of a new format version: python -m tests.core.storage.guarding

A folder that is there already belongs to a release, and is left alone.
"""

import json
from pathlib import Path

import aitools_viz as av
from aitools_viz.core.storage.archive import VERSION
from tests.core.storage.examples import NAMES, RARER_NAMES, answers, example

WITH_ROWS = "search-unfinished", "model-converted", "model-with-holes"


def folder_of(version):
    return Path(__file__).with_name(f"version{version}")


def main():
    (folder := folder_of(VERSION)).mkdir()
    entries = []
    for name in NAMES + RARER_NAMES:
        av.save(example(name), folder / f"{name}.avz", rows=name in WITH_ROWS)
        entries.append(f" {json.dumps(name)}: {json.dumps(answers(example(name)))}")
    (folder / "answers.json").write_text("{\n" + ",\n".join(entries) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
