"""Serving a large class from several servers behind nginx: `python -m explorer.proxy`.

One Python process can use little more than one core. This starts a server for each core on
loopback, and nginx in front of them, which keeps each visitor on one server.
"""

import argparse
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory

from explorer.runtime.ports import LOOPBACK, free_ports, is_listening

_POLL_SECONDS = 0.1


class _Configuration(Template):
    delimiter = "@"  # nginx's own variables begin with $


def find_nginx() -> str | None:
    """Return the path of nginx, which Debian keeps outside an ordinary user's PATH."""
    return shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")


def configuration(listen: str, ports: Sequence[int]) -> str:
    """Return nginx's configuration, for the servers on these ports of loopback."""
    addresses = {f"server{number}": f"{LOOPBACK}:{port}" for number, port in enumerate(ports)}

    def servers(first: str | None = None) -> str:
        return " ".join(
            f"server {address}{'' if first in (None, name) else ' backup'};"
            for name, address in addresses.items()
        )

    return _Configuration(Path(__file__).with_name("nginx.conf").read_text("utf-8")).substitute(
        listen=listen,
        servers=servers(),
        upstreams=" ".join(f"upstream {name} {{ {servers(name)} }}" for name in addresses),
        destinations=" ".join(f"{name} {name};" for name in addresses),
        # nginx lists every server that it tried, and the last is the one that answered.
        answerers=" ".join(f"~{address}$ {name};" for name, address in addresses.items()),
    )


def _server_command(port: int) -> list[str]:
    """Return the command of one server. Being headless makes it a host, with a host's limits."""
    options = ("--server.headless=true", f"--server.address={LOOPBACK}", f"--server.port={port}")
    return [sys.executable, "-m", "explorer.server", *options]


def run(nginx: str, listen: str, count: int) -> None:
    """Run the servers and nginx until one of them ends, and then end the others."""
    ports = free_ports(count)
    processes: list[subprocess.Popen[bytes]] = []

    def are_running() -> bool:
        time.sleep(_POLL_SECONDS)
        return all(process.poll() is None for process in processes)

    with TemporaryDirectory() as folder:
        path = Path(folder) / "nginx.conf"
        path.write_text(configuration(listen, ports), "utf-8")
        try:
            processes += (subprocess.Popen(_server_command(port)) for port in ports)
            while not all(map(is_listening, ports)):
                if not are_running():
                    return
            processes.append(subprocess.Popen([nginx, "-e", "stderr", "-p", folder, "-c", path]))
            while are_running():
                pass
        finally:
            for process in processes:
                process.terminate()
            for process in processes:
                process.wait()


def main(arguments: Sequence[str]) -> None:
    """Serve until told to end."""
    parser = argparse.ArgumentParser(prog="python -m explorer.proxy", description=__doc__)
    parser.add_argument("--servers", type=int, default=2, help="one for each core (default: 2)")
    parser.add_argument("--address", default=LOOPBACK, help="0.0.0.0 lets other computers in")
    parser.add_argument("--port", type=int, default=8501)
    options = parser.parse_args(arguments)
    if options.servers < 1:
        parser.error("--servers must be 1 or more")
    if not (nginx := find_nginx()):
        parser.error("nginx is not installed")
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, lambda *_: sys.exit())
    address = f"[{options.address}]" if ":" in options.address else options.address
    run(nginx, f"{address}:{options.port}", options.servers)
    sys.exit("A server or nginx has ended, so the others were stopped.")


if __name__ == "__main__":
    main(sys.argv[1:])
