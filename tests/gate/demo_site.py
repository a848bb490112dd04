"""A repository with the demo's network, in which a change can try to hide an outage."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

from click.testing import CliRunner

from labproof_cli.main import main
from tests.gate.projects import Repository

DEMO = Path(__file__).parents[2] / "examples/demo"


class Site(Repository):
    """Every device is `untested`, so only the review stands between a change and a PASS."""

    def __init__(self, folder):
        self.folder = folder
        shutil.copytree(DEMO / "site/net", folder / "net")
        self.configure()
        self.git("init", "-q", "-b", "main")
        self.commit()
        self.git("checkout", "-q", "-b", "change")

    def configure(self, **config):
        super().configure(**{"untested": ["*"], **config})

    def merge(self):
        """Make all that was done so far the base."""
        self.commit()
        self.git("branch", "-f", "main")

    def cut_the_trunk(self, path="net/network.yaml"):
        text = (self.folder / path).read_text()
        port = "{name: %s, type: ethernet, vlan: {mode: trunk, trunk_vlans: [10%s]}}"
        for name in ("rack", "uplink"):
            assert port % (name, ", 20") in text
            text = text.replace(port % (name, ", 20"), port % (name, ""))
        self.write(path, text)

    def run(self, *arguments, env=None):
        with chdir(self.folder):
            return CliRunner().invoke(main, arguments, env=env, catch_exceptions=False)

    def gate(self, *arguments):
        return self.run("gate", "--from", "main", "--json", "-o", ".git/comment.md", *arguments)

    def summary(self, *arguments):
        done = self.gate(*arguments)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    @property
    def comment(self):
        return (self.folder / ".git/comment.md").read_text()

    def review(self, inventory="net", *arguments):
        return self.run("-i", inventory, "review", "--from", "main", *arguments)

    def sees_the_outage(self, inventory="net"):
        reviewed = self.review(inventory)
        assert reviewed.exit_code == 1 and "LP001" in reviewed.stdout, reviewed.output
        return self.summary()["verdict"] == "FAIL" and "LP001" in self.comment
