"""The targets of a gate's campaigns, some of which may be the repository's own code."""

from labproof.errors import InputError
from labproof.formats.suggest import did_you_mean
from labproof.gate_config import Project


def checkouts(project: Project, *, build: bool) -> dict[str, list[str]]:
    """Check every target, and give the commands of those with a `source`, by their names."""
    from labproof_fuzzer.targets.catalog import installed, installed_command

    names, commands = installed(), {}
    for index, entry in enumerate(project.config.fuzz):
        if entry.target not in names:
            hint = did_you_mean(entry.target, names) or f"; there are {', '.join(names)}"
            problem = f"no fuzz target is named {entry.target!r}{hint}"
            raise project.document.error(["fuzz", index, "target"], problem)
        if entry.source and build:
            try:
                command = installed_command(entry.target, project.folder / entry.source)
            except InputError as error:
                raise project.document.error(["fuzz", index, "source"], str(error)) from None
            commands[entry.campaign().target] = command
    return commands


def refuse_checkouts(project: Project) -> None:
    for index, entry in enumerate(project.config.fuzz):
        if entry.source:
            problem = "the services never build or run a checkout; leave out --remote, or `source`"
            raise project.document.error(["fuzz", index, "source"], problem)
