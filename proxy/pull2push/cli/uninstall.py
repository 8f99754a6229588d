"""`pull2push uninstall`."""

from argparse import ArgumentParser, Namespace

from pull2push.cli.setup import begin, finish, shared_arguments


def arguments(parser: ArgumentParser) -> None:
    shared_arguments(parser)


def run(args: Namespace) -> int:
    from pull2push import clients
    from pull2push.hub import control
    from pull2push.install.uninstall import prepare

    plan, installers = begin(args)
    prepare(plan, installers, clients.installers().values(), control.stop)
    return finish(args, plan, "Restart any agent that is running.")
