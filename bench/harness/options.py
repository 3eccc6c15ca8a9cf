"""The options that every benchmark takes."""

import argparse
import re


def round_count(text: str) -> int:
    if int(text) < 2:
        raise argparse.ArgumentTypeError("a spread needs at least 2 rounds")
    return int(text)


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"`{text}` is no regular expression: {error}") from None


def option_parser(command: str, description: str | None, examples: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=command, description=description)
    parser.add_argument(
        "filter",
        nargs="?",
        default="",
        type=pattern,
        help=f"a regular expression over names such as {examples}",
    )
    parser.add_argument(
        "--rounds", type=round_count, default=7, help="how often each contender is timed, at most"
    )
    parser.add_argument("--every-peer", action="store_true", help="show the slower peers too")
    return parser
