"""The parts of the shared stack, as plain processes on loopback."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx

from tests.processes import free_port, until

SECRET = "dummy-secret-that-no-log-may-show"


class Part:
    def __init__(self, log, *command, **options):
        self.log, self.command, self.options = log, list(map(str, command)), options
        self.start()

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, **self.options)

    def kill(self):
        self.process.kill()
        self.process.wait()


def postgres(folder):
    """The server, and its URL. It will not run as root."""
    port, data = free_port(), folder / "postgres"
    user = {"user": "nobody"} if os.geteuid() == 0 else {}
    data.mkdir()
    if user:
        folder.chmod(0o755)
        shutil.chown(data, "nobody")
    programs = Path(shutil.which("postgres")).parent
    subprocess.run(
        [
            programs / "initdb",
            "-D",
            data,
            "-U",
            "prefect",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-sync",
        ],
        check=True,
        capture_output=True,
        cwd=data,
        **user,
    )
    part = Part(
        folder / "postgres.log",
        programs / "postgres",
        "-D",
        data,
        "-h",
        "127.0.0.1",
        "-p",
        port,
        "-k",
        "",
        "-F",
        cwd=data,
        **user,
    )
    until(lambda: "ready to accept" in part.log.read_text())
    return part, f"postgresql+asyncpg://prefect@127.0.0.1:{port}/postgres"


def seaweed(folder, env):
    """The server, and its endpoint."""
    (data := folder / "s3").mkdir()
    ports = {
        f"{role}.port{kind}": free_port()
        for role in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    options = {
        "dir": data, "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "master.peers": "none",
        "master.telemetry": "false", "master.volumeSizeLimitMB": 256, "volume.max": 50,
        "s3": "true", "s3.port.iceberg": 0, **ports,
    }  # fmt: skip
    part = Part(
        folder / "s3.log",
        "weed",
        "server",
        *(f"-{name}={value}" for name, value in options.items()),
        env=env,
        cwd=data,
    )
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    until(lambda: answers(f"{endpoint}/healthz"))
    return part, endpoint


def dask(folder, env):
    """The scheduler and two workers, and the scheduler's address."""
    port, command = free_port(), [sys.executable, "-m", "dask"]
    address, private = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    parts = [
        Part(
            folder / "scheduler.log",
            *command,
            "scheduler",
            "--port",
            port,
            *private,
            env=env,
            cwd=folder,
        )
    ]
    for number in range(2):
        options = ["--nthreads", 1, "--no-nanny", *private]
        parts.append(
            Part(
                folder / f"worker-{number}.log",
                *command,
                "worker",
                address,
                *options,
                env=env,
                cwd=folder,
            )
        )
    return parts, address


def answers(url):
    try:
        return httpx.get(url).is_success
    except httpx.TransportError:
        return False
