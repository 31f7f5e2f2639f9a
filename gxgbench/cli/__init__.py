"""The command line. Each module of `commands` defines a click `command` that calls the Python API.

Commands import the harness inside their functions, which keeps `--help` fast.
"""

import atexit
import contextlib
import gc
import importlib
import logging
import signal
import sys
import traceback
import warnings
from collections.abc import Iterator
from types import TracebackType
from typing import Any

import click

import gxgbench
from gxgbench.cli.terminal import print_text
from gxgbench.exceptions import InputError, UnknownNameError
from gxgbench.utils.escaping import escape_text
from gxgbench.utils.log import logger
from gxgbench.utils.option_names import use_command_line_flags

_MODULE_NAMES_BY_COMMAND = {
    "check": "check",
    "compare": "compare",
    "fit": "fit",
    "list": "list_plugins",
    "merge": "merge",
    "plugin": "plugin",
    "report": "report",
    "run": "run",
    "simulate": "simulate",
}
_INPUT_ERROR_STATUS = 2
_INTERRUPT_STATUS = 128 + signal.SIGINT
_MAX_HELP_WIDTH = 110


class _InputException(click.ClickException):
    exit_code = _INPUT_ERROR_STATUS


class _LazyGroup(click.Group):
    """Imports each command on first use, and reports input errors without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULE_NAMES_BY_COMMAND)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULE_NAMES_BY_COMMAND:
            return None
        return importlib.import_module(f"{__name__}.commands.{_MODULE_NAMES_BY_COMMAND[cmd_name]}").command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if command := self.get_command(ctx, args[0]):
            ctx.with_resource(use_command_line_flags(_collect_flags(command)))
        elif not ctx.resilient_parsing:
            raise UnknownNameError("command", args[0], _MODULE_NAMES_BY_COMMAND)
        return super().resolve_command(ctx, args)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _translate_errors(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _translate_errors(ctx), _print_log_records():
            return super().invoke(ctx)


class _TerminalHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_text(record.getMessage(), err=True)


def _collect_flags(command: click.Command) -> dict[str, str]:
    """Return the long flag of each option of `command` and of its subcommands, by keyword."""
    flags_by_keyword: dict[str, str] = {}
    for subcommand in command.commands.values() if isinstance(command, click.Group) else ():
        flags_by_keyword |= _collect_flags(subcommand)
    for option in command.params:
        if isinstance(option, click.Option):
            long_flags = [flag for flag in option.opts if flag.startswith("--")]
            flags_by_keyword[str(option.name)] = (long_flags or option.opts)[0]
    return flags_by_keyword


@contextlib.contextmanager
def _translate_errors(context: click.Context) -> Iterator[None]:
    """Convert the expected exceptions to click's, with escaped messages and the documented exit status."""
    try:
        yield
    except BrokenPipeError, click.exceptions.NoArgsIsHelpError:
        raise  # click handles both without an error message.
    except click.UsageError as error:
        raise click.UsageError(escape_text(error.format_message()), error.ctx) from None
    except (InputError, OSError) as error:
        raise _InputException(escape_text(str(error))) from None
    except KeyboardInterrupt:
        context.exit(_INTERRUPT_STATUS)


@contextlib.contextmanager
def _print_log_records() -> Iterator[None]:
    """Write the package's log records to standard error for the duration of a command."""
    handler = _TerminalHandler()
    previous_level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(previous_level)
        logger.propagate = True


def _print_traceback(
    error_type: type[BaseException], error: BaseException, stack: TracebackType | None
) -> None:
    print_text("".join(traceback.format_exception(error_type, error, stack)).rstrip(), err=True)


def _print_warning(
    message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: Any, **__: Any
) -> None:
    print_text(warnings.formatwarning(message, category, filename, lineno).rstrip(), err=True)


@click.group(
    "gxgbench",
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": _MAX_HELP_WIDTH},
)
@click.version_option(gxgbench.__version__, prog_name="gxgbench")
def cli() -> None:
    """Benchmark methods that find gene-gene interactions. Start with: gxgbench run demo"""


def main() -> None:
    """Run the command line as the program of this process."""
    # A batch system's SIGTERM stops a run as Ctrl-C does, also in a job that started with SIGINT ignored.
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, signal.default_int_handler)
    # The exceptions and warnings of plugins and libraries can quote a user's text too.
    sys.excepthook = _print_traceback
    warnings.showwarning = _print_warning
    atexit.register(gc.freeze)  # The final garbage collection would delay the exit by 0.4 s.
    cli(prog_name="gxgbench")
