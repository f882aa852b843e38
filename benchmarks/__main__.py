"""Run benchmarks and print each figure beside its target: python -m benchmarks DATA [NAME ...]"""

import argparse
from importlib import import_module
from pathlib import Path

from benchmarks.measure import Result

NAMES = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))


def _line(result: Result) -> str:
    limits = [("≥", result.at_least), ("≤", result.at_most)]
    target = " ".join(f"{sign} {limit:g}" for sign, limit in limits if limit is not None)
    verdict = "" if not target else "met" if result.is_met else "MISSED"
    return f"{result.name:<62} {result.value:>10.5g} {result.unit:<4} {target:<10} {verdict:<7} {result.note}".rstrip()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of benchmark tables")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}; all by default")
    arguments = parser.parse_args()
    if not arguments.data.is_dir():
        parser.error(f"{arguments.data} is not a folder")
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}")
    for name in arguments.names or NAMES:
        print(f"\n{name}")
        for result in import_module(f"benchmarks.bench_{name}").run(arguments.data):
            print(" ", _line(result), flush=True)


if __name__ == "__main__":
    main()
