"""The command. It becomes the program, so signals and the exit status are the program's own."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from madaiops_client.clients import Client

STARTUP = Path(__file__).with_name("startup")
_PYTHON = re.compile(r"(python|pypy)[\d.]*t?(\.exe)?")


def main() -> None:
    parser = _parser()
    options = vars(parser.parse_args())
    command = options.pop("command")
    command = command[1:] if command[:1] == ["--"] else command
    if not command:
        parser.error("name the program to run, after --")
    if not (options["strategy"] or "").strip():
        parser.error("name the bot with --strategy")
    try:
        Client()
    except ValueError as error:
        parser.error(str(error))
    if not (program := shutil.which(command[0])):
        parser.error(f"there is no program {command[0]}. For a script, use: python {command[0]}")
    if flag := _deafening_flag(command) or _deafening_flag(_first_line(program)):
        parser.error(f"Python's -{flag} would let the bot past MadaiOps. Run `python` without it")
    env = {f"MADAIOPS_{name.upper()}": str(value) for name, value in options.items() if value}
    paths = filter(None, (str(STARTUP), os.environ.get("PYTHONPATH")))
    env = {**os.environ, **env, "PYTHONPATH": os.pathsep.join(paths)}
    if os.name == "nt":  # There, exec would return to the shell at once.
        sys.exit(subprocess.call([program, *command[1:]], env=env))
    os.execve(program, command, env)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="madaiops-run",
        usage="%(prog)s --strategy NAME [options] -- PROGRAM [ARGUMENT ...]",
        description="Run a Python program with ccxt's private calls going to MadaiOps.",
        epilog="It reads MADAIOPS_URL and MADAIOPS_TOKEN.",
    )
    add = parser.add_argument
    add("--strategy", default=os.environ.get("MADAIOPS_STRATEGY"), help="the bot's name")
    add("--leverage", type=float, help="for a venue that does not tell its own")
    add("--margin-mode", choices=("cross", "isolated"), help="likewise")
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser


def _first_line(program: str) -> list[str]:
    """The interpreter and its flags, if it is a script."""
    with open(program, "rb") as file:
        line = file.readline(500).decode(errors="replace")
    return line[2:].split() if line.startswith("#!") else []


def _deafening_flag(words: list[str]) -> str:
    """One with which Python ignores PYTHONPATH or `sitecustomize`."""
    rest = iter(words)
    if any(_PYTHON.fullmatch(Path(word).name) for word in rest):
        for word in rest:
            if found := re.match(r"-[^-cmWX]*?([EIS])", word):
                return found[1]
            if word in ("-W", "-X"):
                next(rest, None)
            elif not word.startswith("-") or re.match(r"-[^-WX]*[cm]", word):
                break
    return ""
