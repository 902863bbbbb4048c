"""A ``facekp serve`` process for a benchmark to measure."""

import os
import socket
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Server:
    port: int
    process: psutil.Process
    ready_seconds: float
    """From starting the process to the first green ``/readyz``."""

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def cpu_seconds(self) -> float:
        """Of all its threads, user and system."""
        times = self.process.cpu_times()
        return float(times.user + times.system)

    def resident_mb(self) -> float:
        return float(self.process.memory_info().rss / 1e6)


def usable_cores() -> list[int]:
    return sorted(os.sched_getaffinity(0))


@contextmanager
def pinned(cores: Collection[int]) -> Iterator[None]:
    """Keep this thread, and the threads and processes that it starts, on these cores."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


@contextmanager
def running_server(*, cores: Collection[int] | None = None, **variables: str) -> Iterator[Server]:
    """A ready server on a free port. ``variables`` are added to the environment."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    facekp = Path(sysconfig.get_path("scripts")) / "facekp"
    command = [str(facekp), "serve", "--host", "127.0.0.1", "--port", str(port)]
    with tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        with pinned(cores or usable_cores()):
            process = subprocess.Popen(command, env=os.environ | variables, stderr=log)
        try:
            while not _is_ready(port):
                if process.poll() is not None:
                    log.seek(0)
                    raise SystemExit(f"The server did not start: {log.read()}")
                time.sleep(0.02)
            yield Server(port, psutil.Process(process.pid), time.perf_counter() - began)
        finally:
            process.terminate()
            process.wait()


def _is_ready(port: int) -> bool:
    connection = HTTPConnection("127.0.0.1", port)
    try:
        with suppress(OSError):
            connection.request("GET", "/readyz")
            return connection.getresponse().status == 200
        return False
    finally:
        connection.close()
