import argparse
import socket

from django.core.management import CommandError

LOOPBACK = "127.0.0.1"


def add_port_option(parser: argparse.ArgumentParser) -> None:
    def port(text: str) -> int:
        if not text.strip().isdecimal() or not 1 <= int(text) <= 65535:
            raise argparse.ArgumentTypeError("must be a number from 1 to 65535")
        return int(text)

    parser.add_argument("--port", type=port, default=8000, metavar="N", help="default: 8000")


def require_free(port: int, host: str = LOOPBACK) -> None:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0].lower()
        raise CommandError(
            f"Cannot listen on port {port} of {host}: {reason}. Choose another with --port."
        ) from error


def free_port(preferred: int = 0) -> int:
    try:
        with socket.create_server((LOOPBACK, preferred)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        if not preferred:
            raise
        return free_port()
