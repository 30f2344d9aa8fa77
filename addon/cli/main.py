"""The `eigenmesh` command. Exit status: 0 all done, 1 some input failed, 2 wrong usage, 130 interrupted."""

import argparse
import os
import sys
import textwrap
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import NoReturn

from ...core.errors import InputError
from ..batch.interrupts import interruptible
from ..batch.progress import progress_bar, say
from ..batch.supervisor import CannotStart, start_early
from ..processes.entry import PACKAGE
from ..processes.process import WITHOUT_DESKTOP_EXTENSIONS
from .flags import HelpFormatter, shield_numbers

_INTERRUPTED = 130
_NEEDING_NO_CHILD = {"-h", "--help", "help", "--dry-run", "--cluster"}
_NO_BLENDER = """\
eigenmesh: the command needs Blender's `bpy` module, and this Python ({}.{}) does not have it.
It exists for Python 3.11 and 3.13: install eigenmesh with one of those, and it comes along.
The library works here as it is: `from eigenmesh import core`."""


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


def run() -> NoReturn:
    """The console entry: load Blender, register the add-on, run the command and exit."""
    if not find_spec("bpy"):
        say(_NO_BLENDER.format(*sys.version_info), error=True)
        sys.exit(2)
    os.environ.update(WITHOUT_DESKTOP_EXTENSIONS)
    arguments = sys.argv[1:]
    if arguments and _NEEDING_NO_CHILD.isdisjoint(argument.partition("=")[0] for argument in arguments):
        start_early()
    try:
        import_module("numpy")  # Before bpy, for the reason given in `processes.process`.
        import_module(PACKAGE).register()
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    sys.exit(main(arguments))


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
    rest = shield_numbers(arguments[1:])
    return parser.parse_args(rest) if "--" in rest else parser.parse_intermixed_args(rest)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """One line, where the usual listing of every flag would bury the cause."""
        raise InputError(f"{message}; see `{self.prog} --help`")
