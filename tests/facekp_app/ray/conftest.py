"""A real Ray cluster of two nodes, in a network namespace that has only the loopback device."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
HEAD, WORKER = "127.0.0.2", "127.0.0.3"


class Cluster:
    """Runs commands inside the namespaces that `doorway` holds. `folder` is their home."""

    def __init__(self, doorway, folder):
        (self._first,) = psutil.Process(doorway.pid).children()
        self.folder = folder
        self._variables = {
            "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
            "HOME": str(folder),
            "RAY_TMPDIR": str(folder),
            # The doorway records any attempt to reach another host.
            "http_proxy": "http://127.0.0.1:3128",
            "https_proxy": "http://127.0.0.1:3128",
            "no_proxy": f"localhost,127.0.0.1,{HEAD},{WORKER}",
        }

    def run(self, *command, check=True, **variables):
        enter = ["nsenter", "--target", self._first.pid, "--user", "--preserve-credentials"]
        enter += ["--net", "--pid", "--mount", f"--wd={self.folder}"]
        # Files, not pipes: Ray's daemons would hold a pipe open.
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            result = subprocess.run(
                [str(word) for word in (*enter, *command)],
                env=self._variables | variables,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                timeout=600,
            )
            out.seek(0), err.seek(0)
            result.stdout, result.stderr = os.fsdecode(out.read()), os.fsdecode(err.read())
        assert not check or result.returncode == 0, result.stdout + result.stderr
        return result

    def start_node(self, address, *options):
        result = self.run(
            *("ray", "start", "--node-ip-address", address, "--num-cpus", 1, *options),
            *("--object-store-memory", 100_000_000, "--disable-usage-stats"),
            check=False,
            RAY_USAGE_STATS_REPORT_URL="off",
        )
        logs = self.folder.glob("ray/session_latest/logs/raylet*.err")
        assert result.returncode == 0, result.stderr + "".join(log.read_text() for log in logs)

    def replicas_that_answered(self):
        """The living Serve replicas whose log tells of a request for keypoints."""
        replicas = []
        for process in self._first.children(recursive=True):
            with suppress(psutil.NoSuchProcess, FileNotFoundError):
                if " ".join(process.cmdline()).startswith("ray::ServeReplica"):
                    paths = (Path(file.path) for file in process.open_files())
                    if any("/keypoints" in p.read_text() for p in paths if p.suffix == ".err"):
                        replicas.append(process)
        return replicas


@pytest.fixture(scope="module")
def namespace():
    """The namespaces, with no Ray in them yet."""
    if not all(map(shutil.which, ["unshare", "nsenter", "ip"])):
        pytest.skip("a network namespace needs util-linux and iproute2")
    trial = subprocess.run([*UNSHARE, "ip", "link", "set", "lo", "up"], capture_output=True)
    if trial.returncode:
        pytest.skip(f"no network namespace is allowed here: {trial.stderr.decode().strip()}")
    command = [*UNSHARE, sys.executable, Path(__file__).with_name("doorway.py")]
    # Not pytest's folder: the paths of Ray's sockets must fit in 107 bytes.
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as doorway,
    ):
        assert doorway.stdout.readline() == b"open\n"
        yield Cluster(doorway, Path(folder))


@pytest.fixture(scope="module")
def cluster(namespace):
    """Two nodes with one core each, started as docs/ray.md says. The GPU is only declared."""
    (namespace.folder / "ray_bootstrap_config.yaml").write_text("{}")
    namespace.run("ray", "get-auth-token", "--generate")
    namespace.start_node(HEAD, "--head", "--include-dashboard=false")
    namespace.start_node(WORKER, "--address", f"{HEAD}:6379", "--num-gpus", 1)
    return namespace
