"""A whole installation as separate `labproof serve` processes, on servers of its own."""

import os
from contextlib import ExitStack

import httpx

from tests.support.cli import LABPROOF
from tests.support.net import free_port
from tests.support.servers import NatsServer, Process, RedisServer
from tests.support.waiting import wait_until


class Service(Process):
    def __init__(self, name, flags, env, log):
        self.monitor = f"127.0.0.1:{free_port()}"
        command = [*LABPROOF, "serve", name, "--monitor", self.monitor, *map(str, flags)]
        super().__init__(command, log, env=os.environ | env)

    def get(self, path):
        return httpx.get(f"http://{self.monitor}{path}", timeout=30, trust_env=False)

    def is_ready(self):
        assert self.popen.poll() is None, self.log.read_text()
        try:
            return self.get("/readyz").is_success
        except httpx.TransportError:
            return False


class Site(ExitStack):
    """`with Site(folder) as site`. With three nodes, NATS is a cluster that keeps three copies."""

    def __init__(self, folder, nats_nodes=1):
        super().__init__()
        self.folder, self.services = folder, []
        self.env = {}
        """More variables for the services."""
        self.nats = _cluster(folder, nats_nodes) if nats_nodes > 1 else [NatsServer(folder)]
        self.redis = RedisServer(folder)

    def __enter__(self):
        for server in (*self.nats, self.redis):
            self.enter_context(server)
        return self

    def bus_url(self, role="operator"):
        return ",".join(node.url(role) for node in self.nats)

    def serve(self, name, *flags):
        env = {"LABPROOF_BUS": self.bus_url(name), "LABPROOF_STORE": self.redis.url}
        env |= self.env
        flags = (*flags, "--stream-replicas", len(self.nats))
        log = self.folder / f"{name}-{len(self.services)}.log"
        self.services.append(service := self.enter_context(Service(name, flags, env, log)))
        return service

    def wait_until_ready(self):
        for service in self.services:
            wait_until(service.is_ready, 120)


def _cluster(folder, size):
    routes = [f"127.0.0.1:{free_port()}" for _ in range(size)]
    peers = {"name": "labproof", "routes": [f"nats://{route}" for route in routes]}
    return [
        NatsServer(folder, f"nats-{n}", server_name=f"nats-{n}", cluster={"listen": at, **peers})
        for n, at in enumerate(routes)
    ]
