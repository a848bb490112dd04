"""Compares an answer with the one that a release gave to the same question."""


def differences(recorded, current, where=""):
    """Each recorded value that is lost or changed. Objects may have gained fields."""
    if isinstance(recorded, dict) and isinstance(current, dict):
        found = [f"{where}.{key} is missing" for key in recorded if key not in current]
        shared = [(f".{key}", recorded[key], current[key]) for key in recorded if key in current]
    elif isinstance(recorded, list) and isinstance(current, list) and len(recorded) == len(current):
        found = []
        shared = [(f"[{index}]", old, current[index]) for index, old in enumerate(recorded)]
    else:
        return [] if recorded == current else [f"{where} was {recorded!r}, and is {current!r}"]
    return found + [
        line for step, old, new in shared for line in differences(old, new, where + step)
    ]


def assert_kept(recorded, current, where=""):
    found = differences(recorded, current, where)
    assert not found, "\n".join(found)
