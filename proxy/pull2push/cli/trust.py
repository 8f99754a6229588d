"""`pull2push trust`."""

import os
from argparse import ArgumentParser, Namespace

from pull2push.config import trust
from pull2push.config.describe import dotted, leaves, quoted
from pull2push.config.load import load, project_file
from pull2push.config.roots import is_shared, project_root
from pull2push.home import UserError


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "path", nargs="?", default=".", help="a file or folder of the project (default: here)"
    )
    parser.add_argument("--revoke", action="store_true", help="end the trust, in its worktrees too")


def run(args: Namespace) -> int:
    path = os.path.abspath(args.path)
    if not os.path.exists(path):
        # The project may have been deleted; what is cloned there next must not inherit its trust.
        if args.revoke and trust.revoke(path):
            print(f"{path} is no longer trusted.")
            return 0
        raise UserError(f"{path}: there is no such file or folder.")
    project = project_root(path)
    if args.revoke:
        print(f"{project} is no longer trusted." if trust.revoke(project) else f"{project} was not trusted.")
        print("Having trusted it in an agent does not count either, until you run `pull2push trust` there.")
        return 0
    if is_shared(project):
        raise UserError(f"{project} is not a project. Run this in one, or give its path.")
    config = load(project)
    if config.errors:
        raise UserError("\n".join([*config.errors, "Nothing was trusted."]))
    trust.grant(project, config.guarded)
    risky = ", ".join(name for name, server in config.servers.items() if server.runs_project_code)
    print(f"Trusted {project} and its git worktrees. These may now run:")
    print("  its own executables, in node_modules, .venv or venv")
    print(f"  checkers and servers that run its code, such as: {risky}")
    if config.guarded:
        print(f"  these entries of {project_file(project)}:")
        for keys, value in leaves(config.guarded):
            print(f"    {dotted(keys)} = {quoted(value)}")
    print("Trust lapses when such entries are added or changed. `pull2push trust --revoke` ends it.")
    return 0
