import json

import pytest

from labproof.formats.plans import parse_plan
from labproof_cli.runs.display import warn_of_typed_passwords


@pytest.mark.parametrize(
    ("command", "warns"),
    [
        ("echo pw | sudo -S true", True),
        ("echo pw | sudo -u ops -p '' -kS true", True),
        ("sudo -S true <<< pw", True),
        ("echo text | sudo sort -S 1M", False),
        ("echo text | sudo -n sort -S 1M", False),
        ("echo ${{ word }} | sudo -S true", False),
    ],
)
def test_a_password_that_a_plan_gives_to_sudo_is_warned_of(capsys, command, warns):
    plan = {"device": "a", "secrets": {"word": "ops"}, "steps": [{"run": command}]}
    warn_of_typed_passwords(parse_plan(json.dumps(plan).encode(), "plan.yaml"))
    assert ("write sudo: true" in capsys.readouterr().err) is warns
