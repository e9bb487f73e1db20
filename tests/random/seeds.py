"""The options that every random test takes."""

import argparse
from pathlib import Path

from generate import SIZES

BUILD = Path(__file__).parents[2] / "build"


def option_parser(description, count, engine=True, size=True, shrinks=False):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=count, help="how many programs to try")
    if engine:
        parser.add_argument("--engine", type=lambda path: Path(path).resolve(), default=BUILD.resolve() / "natterjack")
    if size:
        parser.add_argument("--size", choices=SIZES, help="make every program this size")
    if shrinks:
        parser.add_argument("--failures", type=int, default=1, help="stop after this many")
        parser.add_argument("--no-shrink", action="store_true")
    return parser


def seeds(options):
    return range(options.seed, options.seed + options.count)
