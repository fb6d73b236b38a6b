"""`sqlclust serve` in a process of its own, on loopback and a free port."""

import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass

from tests.postgres import Postgres

PASSWORD = "correct-horse-9"


@dataclass(frozen=True)
class Served(Postgres):
    pid: int = 0


@contextmanager
def serving(path, *options, password=PASSWORD):
    command = [sys.executable, "-m", "sqlclust", "serve", path, "--port", "0", *map(str, options)]
    environment = os.environ | {"SQLCLUST_PASSWORD": password, "TZ": "UTC"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline().startswith("Serving")
            shown = dict(process.stdout.readline().strip().split(": ") for _ in range(5))
            login = {"user": shown["user"], "password": password or shown["password"]}
            yield Served(int(shown["port"]), database=shown["database"], pid=process.pid, **login)
        finally:
            process.terminate()
            try:
                process.wait(20)
            finally:
                process.kill()
