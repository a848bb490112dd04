"""Real shells read a value that was put into a command as that very text."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labproof.formats.actions import Http, Serial, SerialShell, Shell
from labproof.platforms.commands import fill_command
from labproof_executor.binding import bind
from tests.landscape.hardware import program

PIECES = [*"'\"\\`$!;&|*?~#(){}<> %a\té", "$(echo no)", "${{ v }}", "$HOME"]
VALUES = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)


@pytest.mark.parametrize("shell", ["sh", "bash", "fish", "tcsh"])
@settings(max_examples=25, deadline=None)
@given(value=VALUES)
def test_bare_and_within_either_quotes(shell, value):
    template = """/usr/bin/printf '%s\\n' ${{ v }} "it's ${{ v }}" 'a "${{ v }}"' """
    command = [program(shell), "-c", fill_command(template, {"v": value})]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed == f'{value}\nit\'s {value}\na "{value}"\n'


@pytest.mark.parametrize(
    "start", ["cat <<E\n", "echo `echo ", "# it's\necho ", 'echo "$(echo ', "echo $((", "echo \\"]
)
def test_where_quotes_would_not_hold_only_a_plain_word_goes(start):
    assert fill_command(start + "${{ v }}", {"v": "10.0.0.1/8"}) == start + "10.0.0.1/8"
    with pytest.raises(ValueError, match="v needs quoting"):
        fill_command(start + "${{ v }}", {"v": "a b"})


@pytest.mark.parametrize(
    ("action", "dialect", "value"),
    [
        (Shell(command="show ${{ v }}"), "other", "a | reload"),
        (Shell(command="echo ${{ v }}"), "console", "a\x15reboot"),
        (SerialShell(command="echo ${{ v }}"), "posix", "a\nreboot"),
        (Serial(send="${{ v }}"), "posix", "a;reset"),
        (Shell(command="${{ v }}" * 100), "posix", "x" * 60_000),
    ],
    ids=range(5),
)
def test_what_cannot_be_quoted_is_not_sent(action, dialect, value):
    with pytest.raises(ValueError, match=r"cannot be|limit"):
        bind(action, {}, {"v": value}, dialect)


def test_a_request_keeps_its_shape():
    json = {"Content-Type": "application/json"}
    request = Http(url="http://h/?q=${{ v }}", headers=json, body='["${{ v }}"]')
    bound = bind(request, {}, {"v": 'a&b"'}, "posix")
    assert (bound.url, bound.body) == ("http://h/?q=a%26b%22", '["a&b\\""]')
