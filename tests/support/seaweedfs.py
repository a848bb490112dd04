"""SeaweedFS as an S3 server on loopback. `make check-deploy` installs it from conda-forge."""

import json
import sys
from contextlib import suppress

import httpx

from tests.support.net import free_port
from tests.support.servers import Process
from tests.support.waiting import wait_until

KEYS = {"AWS_ACCESS_KEY_ID": "labproof", "AWS_SECRET_ACCESS_KEY": "only-for-tests"}


class SeaweedFs(Process):
    """Clients need `KEYS` in their environment."""

    def __init__(self, folder):
        data, identities = folder / "seaweedfs", folder / "s3.json"
        data.mkdir()
        keys = dict(zip(("accessKey", "secretKey"), KEYS.values(), strict=True))
        identity = {"name": "labproof", "credentials": [keys], "actions": ["Admin"]}
        identities.write_text(json.dumps({"identities": [identity]}))
        parts = ("master", "volume", "filer", "s3")
        ports = {f"{part}.port{api}": free_port() for part in parts for api in ("", ".grpc")}
        command = [f"{sys.prefix}/seaweedfs/bin/weed", "server", "-s3", f"-dir={data}"]
        command += ["-ip=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0"]
        command += [f"-s3.config={identities}", "-master.volumeSizeLimitMB=64", "-volume.max=100"]
        command += [f"-{name}={port}" for name, port in ports.items()]
        super().__init__(command, folder / "seaweedfs.log", ports["s3.port"])
        self._filer = f"http://127.0.0.1:{ports['filer.port']}"
        self.url = f"s3://evidence/lab?endpoint=http://127.0.0.1:{self.port}"

    def start(self):
        super().start()
        wait_until(self._takes_a_file, 90)
        return self

    def _takes_a_file(self):
        """Writing below /buckets also makes the bucket."""
        with suppress(httpx.HTTPError):
            url = f"{self._filer}/buckets/evidence/ready"
            return httpx.put(url, content=bytes(9999), trust_env=False).is_success
        return False
