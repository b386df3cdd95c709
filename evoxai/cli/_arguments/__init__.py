"""The commands' arguments. They import nothing heavy, so that ``--help`` is instant."""

from argparse import ArgumentParser

from evoxai._core.version import __version__
from evoxai.cli._arguments import _check, _compare, _explain, _predict, _reproduce

# The command NAME runs ``evoxai.cli._NAME.run``.
_COMMANDS = {
    "explain": _explain,
    "predict": _predict,
    "check": _check,
    "compare": _compare,
    "reproduce": _reproduce,
}


def build_parser() -> ArgumentParser:
    """Describe every command."""
    parser = ArgumentParser("evoxai", description="Turn a model into a few readable rules.")
    parser.add_argument("--version", action="version", version=f"evoxai {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, arguments in _COMMANDS.items():
        summary = arguments.SUMMARY
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        arguments.add_arguments(command)
    return parser
