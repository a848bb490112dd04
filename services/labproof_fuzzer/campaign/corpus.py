"""A corpus that is kept between campaigns: a folder of traces, which the next one runs again."""

import os
from pathlib import Path

from labproof.events.fuzz import Settings
from labproof.findings import save_files
from labproof_fuzzer.findings.traces import Trace, read_trace, traces_in
from labproof_fuzzer.protocol import Description
from labproof_fuzzer.schedule import Schedule
from labproof_fuzzer.search.explorer import CORPUS_SIZE


def load_corpus(folder: Path, nodes: int, description: Description) -> list[Schedule]:
    """The traces for a cluster of this size, within what the campaign may do."""
    traces = (trace for trace in map(read_trace, traces_in(folder)) if trace.nodes == nodes)
    return [_confined(trace.schedule, description) for trace in traces]


def save_corpus(folder: Path, settings: Settings, schedules: list[Schedule]) -> None:
    """Keep the last of them. Each file is replaced whole, since every worker saves its own."""
    traces = (
        Trace.model_construct(target=settings.target, **schedule._asdict()).dumps()
        for schedule in reversed(schedules)
    )
    partial = f".{os.getpid()}.part"
    for slot, trace in enumerate(reversed(list(dict.fromkeys(traces))[:CORPUS_SIZE])):
        save_files(folder, {partial: trace}, "--corpus")
        (folder / partial).replace(folder / f"{settings.target}-{settings.nodes}-{slot:03}.json")


def _confined(schedule: Schedule, description: Description) -> Schedule:
    config = {
        name: schedule.config[name] if schedule.config.get(name) in values else values[0]
        for name, values in description.options.items()
    }
    return schedule._replace(config=config, ops=list(filter(description.takes, schedule.ops)))
