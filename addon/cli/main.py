"""The `eigenmesh` command. Exit status: 0 all done, 1 some input failed, 2 wrong usage, 130 interrupted."""

import argparse
import sys
import textwrap
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from ...core.errors import InputError
from ..batch.interrupts import interruptible
from ..batch.progress import progress_bar, say
from ..processes.child import CannotStart, end_idle_children, start_early
from ..processes.entry import PACKAGE
from .flags import HelpFormatter

_INTERRUPTED = 130
_SIGNS_OF_WORK = {"-o", "--output", "analyze", "index", "search", "evaluate"}
"""Arguments that suggest, before Blender is loaded and they can be parsed, that a child will be needed."""


def main(arguments: Sequence[str]) -> int:
    """Run a command in a Blender that has the add-on registered, and return the exit status."""
    try:
        with interruptible(), progress_bar():
            parsed = parse(list(arguments))
            return parsed.chosen_command.run(parsed)
    except SystemExit as leaving:  # From argparse, which has said why.
        return int(leaving.code or 0)
    except InputError as error:
        say(f"eigenmesh: {error}", error=True)
        return 2
    except (CannotStart, OSError) as error:
        say(f"eigenmesh: {error}", error=True)
        return 1
    except KeyboardInterrupt:
        say("eigenmesh: interrupted; the same command carries on from here", error=True)
        return _INTERRUPTED


def run(arguments: Sequence[str] | None = None) -> NoReturn:
    """The console entry: load Blender, register the add-on, run the command and exit."""
    arguments = sys.argv[1:] if arguments is None else arguments
    given = {argument.partition("=")[0] for argument in arguments}
    if given & _SIGNS_OF_WORK and not given & {
        "-h",
        "--help",
        "--dry-run",
        "--cluster",
    }:
        start_early()
    package = import_module(PACKAGE)
    try:
        import_module("numpy")  # Before bpy, for the reason given in `launch`.
        package.register()
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    try:
        sys.exit(main(arguments))
    finally:
        end_idle_children()
        package.unregister()  # Blender 4.5 as a module hangs at exit otherwise.


def parse(arguments: list[str]) -> argparse.Namespace:
    from .commands import find_commands

    commands = find_commands()
    if not arguments or arguments[0] not in commands:
        listing = "\n".join(
            textwrap.fill(f"  {name:<16} {command.help.splitlines()[0]}", 100, subsequent_indent=" " * 19)
            for name, command in commands.items()
        )
        overview = argparse.ArgumentParser(
            "eigenmesh",
            usage="eigenmesh COMMAND ...",
            description=f"Geometry processing for meshes and point clouds.\n\ncommands:\n{listing}",
            epilog="example:\n  eigenmesh smooth scans -o smoothed\n\n`eigenmesh COMMAND --help` lists its options.",
            formatter_class=HelpFormatter,
        )
        if not arguments or arguments[0] in ("-h", "--help", "help"):
            overview.print_help()
            overview.exit(0 if arguments else 2)
        overview.error(f"{arguments[0]!r} is not a command; the commands are {', '.join(commands)}")
    command = commands[arguments[0]]
    parser = _Parser(
        f"eigenmesh {command.name}",
        description="\n\n".join(textwrap.fill(paragraph, 100) for paragraph in command.help.split("\n\n")),
        epilog=f"example:\n  {command.example}",
        formatter_class=HelpFormatter,
        allow_abbrev=False,
    )
    parser.set_defaults(chosen_command=command)
    command.configure(parser)
    return parser.parse_intermixed_args(arguments[1:]) if "--" not in arguments else parser.parse_args(arguments[1:])


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """One line, where the usual listing of every flag would bury the cause."""
        raise InputError(f"{message}; see `{self.prog} --help`")
