"""The subjects and names on the server. The adapter uses them and the permissions guard them."""

STREAM = "LABPROOF"
CALLS = "labproof.calls"
INBOX = "_INBOX"
ERROR_HEADER = "Labproof-Error"
CREDENTIAL_HEADER = "Labproof-Credential"


def call_subject(caller: str, name: str) -> str:
    """Only its own role may publish under a caller's name, which is how a service knows it."""
    return f"{CALLS}.{caller}.{name}"


def inbox_prefix(role: str) -> str:
    return f"{INBOX}_{role}"


def stream_api(verb: str) -> str:
    return f"$JS.API.STREAM.{verb}.{STREAM}"


def consumer_api(verb: str, *rest: str) -> str:
    return ".".join((f"$JS.API.CONSUMER.{verb}.{STREAM}", *rest))
