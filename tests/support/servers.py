"""Real nats-server and redis-server processes, configured as `labproof up` configures them."""

import signal
import subprocess

from labproof_cli.stack.passwords import Passwords
from labproof_cli.stack.servers import find_server, nats_config, redis_config
from tests.support.net import free_port, is_listening
from tests.support.waiting import wait_until


class Process:
    """A child that a test can kill, pause and start again. It logs beside its data."""

    def __init__(self, command, log, port=None, env=None):
        self.command, self.log, self.port, self.env = command, log, port, env
        self.popen = None

    def start(self):
        with self.log.open("ab") as log:
            self.popen = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=self.env
            )
        if self.port:
            wait_until(lambda: self.popen.poll() is not None or is_listening(self.port), 60)
            assert self.popen.poll() is None, self.log.read_text()
        return self

    def kill(self):
        if self.popen:
            self.popen.kill()
            self.popen.wait()

    def terminate(self):
        self.popen.terminate()
        return self.popen.wait(60)

    def pause(self):
        self.popen.send_signal(signal.SIGSTOP)

    def resume(self):
        self.popen.send_signal(signal.SIGCONT)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


class NatsServer(Process):
    def __init__(self, folder, name="nats", **settings):
        self.passwords, self.data, port = Passwords(folder / "secrets"), folder / name, free_port()
        self.address = f"127.0.0.1:{port}"
        config = folder / f"{name}.conf"
        config.write_text(nats_config(self.passwords, self.address, self.data, **settings))
        super().__init__([find_server("nats-server"), "-c", config], folder / f"{name}.log", port)

    def url(self, role="operator"):
        return self.passwords.bus_url(role, self.address)


class RedisServer(Process):
    def __init__(self, folder, **settings):
        passwords, self.data, port = Passwords(folder / "secrets"), folder / "redis", free_port()
        self.url = passwords.store_url(f"127.0.0.1:{port}")
        self.data.mkdir(exist_ok=True)
        config = folder / "redis.conf"
        config.write_text(redis_config(passwords, f"127.0.0.1:{port}", self.data, **settings))
        super().__init__([find_server("redis-server"), config], folder / "redis.log", port)
