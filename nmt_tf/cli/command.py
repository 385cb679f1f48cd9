"""Turning option groups into absl flags, and errors into one line."""

import contextlib
import dataclasses
import difflib
import io
import itertools
import logging
import os
import re
import sys
import textwrap
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from absl import flags

from nmt_tf.config.options import Options, Rules, flag_value, parsed, rules_of
from nmt_tf.errors import DISK_FULL, UserError
from nmt_tf.process import tune_command

_DEFINE: dict[type, Callable[..., flags.FlagHolder]] = {
    bool: flags.DEFINE_boolean,
    float: flags.DEFINE_float,
    int: flags.DEFINE_integer,
    str: flags.DEFINE_string,
    tuple: flags.DEFINE_string,  # which the option's rules then split
}
# Quotes and comments, which a flagfile would take as part of the value.
_SHELL_SYNTAX = re.compile(r"""\s#|=(["']).*\1$""")
_log = logging.getLogger(__name__)
ARGUMENTS = "arguments"  # the key under which the arguments that are not flags are stored among the given flags
_HELP_FLAGS = {"-h", "-help", "--help", "--helpfull", "--helpshort"}


@dataclasses.dataclass(frozen=True)
class Command:
    """Each command has flags of its own, not absl's global ones, so that all can be imported together."""

    name: str
    description: str
    groups: Sequence[type[Options]]
    action: Callable[[dict[str, Any]], None]  # takes the flags that were given
    arguments: str = ""  # how the usage line shows what is not a flag, if the command takes any
    hidden: Collection[str] = ()  # flags of `groups` that the action refuses, and the help leaves out

    def run(self, arguments: Sequence[str]) -> int:
        """Gives the exit status."""
        if isinstance(sys.stdout, io.TextIOWrapper):  # a report in another script must not fail a finished run
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            if _HELP_FLAGS.intersection(arguments):
                print(self.help())
            else:
                tune_command()
                with _library_messages_shown():
                    self.action(self.parse(arguments))
            sys.stdout.flush()
        except BrokenPipeError:  # as after `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        except UserError as error:
            return _fail(self.name, str(error))
        except OSError as error:
            if error.errno in DISK_FULL:
                disk = f"the disk that holds {error.filename}" if error.filename else "the disk"
                return _fail(self.name, f"{disk} is full ({error.strerror}); make room, and run the same command again")
            about_file = f"{error.filename}: {error.strerror}; check the path"
            return _fail(self.name, about_file if error.filename else str(error))
        except KeyboardInterrupt:
            return 130
        return 0

    def parse(self, arguments: Sequence[str]) -> dict[str, Any]:
        values = flags.FlagValues()
        for group in self.groups:
            for field in dataclasses.fields(group):
                if field.name not in values:  # architectures share some names
                    _DEFINE[type(field.default)](field.name, None, field.name, flag_values=values)
        try:
            lines = list(_with_flagfiles(values, arguments))
            strays = values([self.name, *lines])[1:]
        except flags.UnrecognizedFlagError as error:
            close = difflib.get_close_matches(error.flagname, list(values), 1)
            remedy = f"did you mean --{close[0]}?" if close else "see --help"
            raise UserError(f"unknown flag --{error.flagname}", remedy) from None
        except flags.Error as error:
            raise UserError(str(error).removeprefix("ERROR:: "), "see --help") from None
        except UnicodeDecodeError:
            raise UserError("a flagfile is not UTF-8", "save it as UTF-8") from None
        if strays and not self.arguments:
            raise UserError(f"unexpected argument {strays[0]!r}", "write flags as --name=value")
        given = {name: values[name].value for name in values if values[name].present}
        _warn_of_lost_values(lines, given, rules_of(self.groups))
        given = parsed(given, self.groups)
        return given | {ARGUMENTS: strays} if self.arguments else given

    def help(self) -> str:
        lines = [
            f"usage: python -m {self.name} [--flagfile=FILE] [--flag=value ...] {self.arguments}".rstrip(),
            "",
            self.description.strip(),
        ]
        for group in self.groups:
            fields = [field for field in dataclasses.fields(group) if field.name not in self.hidden]
            if fields:
                lines += ["", f"{group.__doc__}:"]
            for field in fields:
                rules = field.metadata["rules"]
                choices = f" One of: {', '.join(rules.choices)}." if rules.choices else ""
                flag = f"  --{field.name}" + ("" if field.default in ("", ()) else f"={flag_value(field.default)}")
                lines.append(
                    textwrap.fill(rules.help + choices, 120, initial_indent=f"{flag:32} ", subsequent_indent=" " * 33)
                )
        return "\n".join(lines)


@dataclasses.dataclass(frozen=True)
class Subcommands:
    """The first argument is the last word of one command's name."""

    name: str
    description: str
    commands: Sequence["Command | Subcommands"]

    def run(self, arguments: Sequence[str]) -> int:
        by_word = {re.split("[ .]", command.name)[-1]: command for command in self.commands}
        if arguments and arguments[0] in by_word:
            return by_word[arguments[0]].run(arguments[1:])
        if not _HELP_FLAGS.intersection(arguments):
            return _fail(self.name, f"begin with one of {', '.join(by_word)}; see --help")
        print(f"usage: python -m {self.name} WHAT [--help] [--flag=value ...]", self.description, "", sep="\n")
        for word, command in by_word.items():
            print(f"  {word:12}{command.description.splitlines()[0]}")
        return 0


def _fail(command: str, message: str) -> int:
    print(f"{command}: error: {' '.join(message.splitlines())}", file=sys.stderr)
    return 1


def _warn_of_lost_values(lines: Sequence[str], given: Mapping[str, Any], known: Mapping[str, Rules]) -> None:
    """A later flag overrides an earlier one, which surprises those who meant to add a file."""
    for line, following in itertools.pairwise([*lines, ""]):
        name, equals, value = line.removeprefix("--").partition("=")
        if not (line.startswith("--") and given.get(name) and known[name].joint):
            continue
        value, last, joint = value if equals else following, given[name], known[name].joint
        if value and value not in (last, *last.split(joint)):
            _log.warning(f"--{name}={last} leaves out {value}; for both, write --{name}={value}{joint}{last}")


def _with_flagfiles(values: flags.FlagValues, arguments: Sequence[str]) -> Iterator[str]:
    for line in values.read_flags_from_files(list(arguments)):
        if line not in arguments:
            # absl leaves a BOM on the first line, and then takes a comment there for an argument.
            line = line.removeprefix("\ufeff")
            if not line or line.startswith(("#", "//")):
                continue
            if _SHELL_SYNTAX.search(line):
                raise UserError(
                    f"flagfile line {line} has quotes or a comment",
                    "write the value without quotes, and comments on their own line",
                )
        yield line


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        # tqdm writes the line above the progress bar, if there is one.
        label = "Warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(label + record.getMessage(), file=sys.stderr)


@contextlib.contextmanager
def _library_messages_shown() -> Iterator[None]:
    logger, handler = logging.getLogger("nmt_tf"), _ToStandardError()
    level, propagates = logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False  # or the handler that absl gives the root logger would repeat each line
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagates
