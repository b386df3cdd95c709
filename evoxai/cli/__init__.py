"""The ``evoxai`` command."""

import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from evoxai.cli._parser import build_parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status: 0, 1 for bad input, or 130 after Ctrl-C."""
    arguments = build_parser().parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda text, *_, **__: print(f"warning: {text}", file=sys.stderr)
            # Each command loads its libraries only now, so that --help is instant.
            import_module(f"evoxai.cli._{arguments.command}").run(arguments)
            sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as head, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ValueError, OSError, ImportError) as error:
        print(f"evoxai: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("evoxai: interrupted", file=sys.stderr)
        return 130
    return 0
