"""A process that stays connected to an installation, so that a command costs no imports."""

import io
import json
import os
import subprocess
import sys
import threading
import traceback
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch


class Shell:
    def __init__(self, installation):
        self._lock = threading.Lock()
        self._process = subprocess.Popen(
            [sys.executable, __file__],
            env={**installation.env, "DJANGO_SETTINGS_MODULE": "madaiops.settings"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._process.kill()
        self._process.communicate()

    def cli(self, *arguments, env=None, check=True):
        """As `Installation.cli`."""
        return self._ask({"arguments": list(map(str, arguments)), "env": env or {}}, check)

    def python(self, code):
        """Run code in the installation's Django, and return what it printed."""
        return self._ask({"code": code}, check=True).stdout.strip()

    def _ask(self, request, check):
        with self._lock:
            print(json.dumps(request), file=self._process.stdin, flush=True)
            done = subprocess.CompletedProcess(
                request, *json.loads(self._process.stdout.readline())
            )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done


def _carry_out(request):
    from django.core.management import CommandError

    from madaiops import cli

    try:
        if "code" in request:
            exec(request["code"], {})
            return 0
        name, *arguments = request["arguments"]
        command = cli.load(name)
        options = vars(command.create_parser("madaiops", name).parse_args(arguments))
        with patch.dict(os.environ, request["env"]), patch("sys.stdin", io.StringIO()):
            command.execute(**options)
    except CommandError as error:
        print("madaiops:", error, file=sys.stderr)
        return error.returncode
    except SystemExit as exit:
        return exit.code
    except Exception:
        traceback.print_exc()
        return 70
    return 0


def _serve():
    import django
    from django.db import connection

    django.setup()
    for line in sys.stdin:
        connection.pool.check()  # A test may have restarted PostgreSQL.
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            status = _carry_out(json.loads(line))
        connection.close()
        print(json.dumps([status, out.getvalue(), err.getvalue()]), flush=True)


if __name__ == "__main__":
    del sys.path[0]  # This folder's modules must not hide installed ones.
    _serve()
