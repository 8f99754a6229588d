import argparse

from pull2push.home import UserError
from pull2push.hub import control


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Agents that are still at work start a new hub when they next need one."


def run(args: argparse.Namespace) -> int:
    try:
        print("The hub has stopped." if control.stop() else "No hub is running.")
    except OSError as error:
        raise UserError(f"could not reach the hub: {error}") from None
    return 0
