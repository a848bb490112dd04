"""Who may be on the bus: three kinds of user, and the services."""

VIEWER, PIPELINE, OPERATOR = USERS = ("viewer", "pipeline", "operator")
REVIEWER, EXECUTOR, LANDSCAPE_AGENT, FUZZER, GATE = SERVICES = (
    "reviewer",
    "executor",
    "landscape-agent",
    "fuzzer",
    "gate",
)

EVERYONE = frozenset((*USERS, *SERVICES))
REQUESTERS = EVERYONE - {VIEWER}
OPERATORS = frozenset((OPERATOR,))
