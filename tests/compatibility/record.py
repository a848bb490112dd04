"""Records the installed release: `python -m tests.compatibility.record`, with its own Python."""

import asyncio
import gzip
import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

import nats
import redis

import labproof
from tests.compatibility.installation import HERE, Installation
from tests.compatibility.surface import PARTS
from tests.compatibility.surface.facts import dumps

_CAMPAIGN = "fuzz run --target pysyncobj --episodes 2000 --seed 2 --workers 1 --fail-fast"
# A run stores the absolute path of its evidence, so the work is done at the same one everywhere.
_SCRATCH = Path("/tmp/labproof-recording")
_DIGEST = re.compile(r'"([0-9a-f]{64})"')


def main():
    release = HERE / "releases" / labproof.__version__
    if release.exists():
        sys.exit(f"{release} is recorded already, and a record never changes")
    with ExitStack() as stack:
        _SCRATCH.mkdir(mode=0o700)
        stack.callback(shutil.rmtree, _SCRATCH)
        (out := _SCRATCH / "out").mkdir()
        (out / "surface").mkdir()
        for name, describe in PARTS.items():
            (out / "surface" / f"{name}.json").write_text(dumps(describe()))
        site = Installation(_SCRATCH / "site")
        with site.up():
            _record_embedded(Installation(_SCRATCH / "embedded"), site.data / "lab", out)
            _record_services(site, out)
        _refuse_traces_of_this_machine(out)
        shutil.copytree(out, release)
    print(f"recorded {release}")


def _work(site, flags, lab=""):
    """What both stores get. Gives the folder of the run that a person decided."""
    site.run(f"run plans/small.yaml {flags} {lab}")
    site.run(f"run plans/failing.yaml {flags}", exits=1)
    site.run(f"run plans/large.yaml --evidence-dir decided {flags}", exits=3)
    [decided] = (site.folder / "decided").iterdir()
    site.run(f"judge decided/{decided.name} --accept --by operator --note green {flags}")
    site.run(f"runs approve plans/small.yaml {flags}")
    site.run(f"gate --from base --change decided {flags} {lab}")
    site.run(f"{_CAMPAIGN} --out findings {flags}", exits=1)
    return decided


def _record_embedded(site, lab, out):
    lab = f"--landscape {lab / 'landscape.yaml'}"
    decided = _work(site, "", lab)
    shutil.copytree(decided, out / "evidence")
    trace = min((site.folder / "findings").glob("*/trace.json"))
    shutil.copy(trace, out / "trace.json")
    files = {
        "judge evidence": site.json(f"judge {decided}"),
        "fuzz replay trace.json": site.json(f"fuzz replay {trace}", exits=1),
    }
    _write_json(out / "files.json", files)

    answers = {line: site.json(line) for line in ("runs list", "runs approvals", "fuzz list")}
    for run in answers["runs list"]:
        line = f"runs show {run['run_id']}"
        answers[line] = site.json(line)
    with site.started(f"lab lease dut-2 --for 1h {lab}") as holder:
        answers["lab lease"] = site.until(lambda: site.json(f"lab lease {lab}"))
        holder.kill()
    with closing(sqlite3.connect(site.data / "store.sqlite3")) as store:
        store.execute("VACUUM INTO ?", [str(copy := site.folder / "copy.sqlite3")])
    _write_compressed(out / "store.sqlite3.gz", copy.read_bytes())
    _write_json(out / "embedded.json", {"at_ns": time.time_ns(), "answers": answers})


def _record_services(site, out):
    _work(site, "--remote")
    _stop_a_campaign(site)
    site.run("lab check dut-2 --remote")
    unusable = {"event_type": "wicked.review.requested", "domain": "labproof", "payload": {}}
    site.request("POST", "/api/events", unusable)
    site.until(lambda: site.call("core.dlq.list")["dead_letters"])
    site.run("events subscribe --plugin audit --cursor-init oldest --limit 3 --json")

    # While an operator holds the device, a run queues and is cancelled, and a gate stays under way.
    site.call("lab.acquire", name="held", holder="operator", wants=[{"name": "dut-1"}], ttl=86400)
    with site.started("run plans/small.yaml --remote") as waiting:
        site.until(lambda: "wicked.testrun.waiting" in _types(_events(site)))
        waiting.terminate()
        waiting.communicate()
    with site.started("gate --from base --change under-way --remote") as gate:
        site.until(lambda: len(site.call("lab.leases")["leases"]) == 2)
        gate.kill()

    answers = list(_answers(site))
    digests = sorted(set(_DIGEST.findall(json.dumps(answers))))
    blobs = [digest for digest in digests if site.http.get(f"/api/blobs/{digest}").is_success]
    _write_compressed(out / "redis.rdb.gz", _dump(site))
    _write_json(
        out / "services.json", {"at_ns": time.time_ns(), "answers": answers, "blobs": blobs}
    )
    lines = (json.dumps(event, ensure_ascii=False) + "\n" for event in _events(site))
    (out / "events.jsonl").write_text("".join(lines))


def _stop_a_campaign(site):
    """Unlike one that is over, it keeps its coverage and its corpus."""

    def newest():
        return site.call("fuzz.list")["campaigns"][0]

    line = "fuzz run --target pysyncobj --episodes 1000000 --seed 1 --workers 1 --remote"
    with site.started(line) as campaign:
        site.until(lambda: newest()["status"] == "running" and newest()["progress"]["episodes"])
        site.call("fuzz.cancel", campaign_id=newest()["campaign_id"])
        campaign.communicate()


def _answers(site):
    """Each question about what is stored, with the release's own answer."""
    asked = []

    def ask(call, **question):
        asked.append({"call": call, "question": question, "answer": site.call(call, **question)})
        return asked[-1]["answer"]

    for run in ask("runs.list")["runs"]:
        ask("runs.show", run_id=run["run_id"])
    for stored in ask("reviews.list")["reviews"]:
        ask("reviews.show", review_id=stored["review"]["review_id"])
    for gate in site.call("gates.list")["gates"]:
        ask("gates.show", gate_id=gate["gate_id"])
    for campaign in ask("fuzz.list")["campaigns"]:
        which = {"campaign_id": campaign["campaign_id"]}
        for finding in ask("fuzz.show", **which)["findings"]:
            ask("fuzz.finding", finding_id=finding["id"], **which)
    for cursor in site.call("core.status")["cursors"]:
        ask("core.cursors.get", cursor_id=cursor["cursor_id"])
    ask("runs.approvals")
    ask("core.dlq.list")
    return asked


def _events(site):
    """Each message on the stream as it lies there."""

    async def read():
        operator = site.access("operator")["LABPROOF_BUS"].rpartition("@")[2]
        users = json.loads((site.data / "config/nats.conf").read_text())["authorization"]["users"]
        [admin] = [user for user in users if user["user"] == "admin"]
        async with await nats.connect(f"nats://{operator}", **admin) as client:
            stream = client.jetstream()
            last = (await stream.stream_info("LABPROOF")).state.last_seq
            return [await stream.get_msg("LABPROOF", number) for number in range(1, last + 1)]

    return [
        {"subject": message.subject, "headers": message.headers, "data": message.data.decode()}
        for message in asyncio.run(read())
    ]


def _types(events):
    return {json.loads(event["data"])["event_type"] for event in events}


def _dump(site):
    url, file = site.access("reviewer")["LABPROOF_STORE"], site.folder / "dump.rdb"
    with redis.Redis.from_url(url) as server:
        server.config_set("rdbcompression", "no")  # So that it can be searched for paths.
    backup = [HERE.parents[1] / "deploy/backup", file]
    subprocess.run(backup, env=os.environ | {"LABPROOF_STORE": url}, check=True)
    return file.read_bytes()


def _write_json(file, value):
    file.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def _write_compressed(file, data):
    file.write_bytes(gzip.compress(data, mtime=0))


def _refuse_traces_of_this_machine(out):
    checkout = str(Path(labproof.__file__).parents[2])
    private = (checkout, str(HERE), sys.prefix, f"{Path.home()}/")
    private += (f'"{socket.gethostname()}"', f"@{socket.gethostname()}")
    for file in filter(Path.is_file, out.rglob("*")):
        data = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        for text in private:
            if (at := data.find(text.encode())) >= 0:
                sys.exit(f"{file.name} tells of this machine: {data[max(at - 80, 0) : at + 80]!r}")


if __name__ == "__main__":
    main()
