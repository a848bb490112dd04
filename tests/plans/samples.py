"""One small plan in each format."""

from labproof.formats.plans import parse_plan

YAML = """\
name: uplink
vars:
  mtu: 9000
prerequisites:
  - {device: dut-1, run: uname -r}
steps:
  - description: The uplink has jumbo frames
    device: dut-1
    run: ip -j link show eth0
    timeout: 10s
    assert:
      - exit_code EQUALS 0
      - stdout $[0].mtu EQUALS ${{ mtu }}
      - stderr NOT_CONTAINS "error"
  - {device: dut-1, power: cycle}
  - {device: dut-1, serial: {expect: "login:"}, timeout: 60s}
  - {device: {role: worker}, wait: ssh}
cleanup:
  - {device: dut-1, run: rm -f /tmp/probe}
"""

TEST_PLAN = """\
# Test Plan: export

## Prerequisites

### PRE-1: The tool is there
- **Check**: `command -v tr`
- **Evidence**: `pre-1-check` — its path
- **Assert**: the command succeeds

## Test Steps

### STEP-1: Export the table
- **Action**: `echo a,b | tee out.csv`
- **Evidence required**:
  - `step-1-output` — Capture stdout and stderr
  - `step-1-table` — The content of `out.csv`
- **Assertions**:
  - `step-1-output` CONTAINS "a,b"
  - `step-1-table` MATCHES "^\\w,\\w$"
  - evidence.exit_code EQUALS 0

## Evidence Manifest

| Evidence ID | Type | Description |
|-------------|------|-------------|
| `step-1-output` | command_output | What the export printed |
| `step-1-table` | file_content | The table |
"""

SCENARIO = """\
---
name: greeting
description: Greets by name
version: "1.0"
tools:
  required: [tr]
  optional: [labproof-no-such-tool]
timeout: 30
---

# Greeting

## Setup

```bash
export WHO="big world"
```

## Steps

### Step 1: Greet (tr)

```bash
# The name comes from Setup
test "$(echo "$WHO" | tr a-z A-Z)" = "BIG WORLD"
```

**Expect**: Exit code 0, as in

```
not a command
```

### Step 1b: Greet in colour (labproof-no-such-tool)

```bash
labproof-no-such-tool
```

**Expect**: Exit code 0

## Cleanup

```bash
echo "bye $WHO"
```
"""


def read(text, source="plan.yaml", **options):
    return parse_plan(text if isinstance(text, bytes) else text.encode(), source, **options).plan


def meaning(plan):
    return plan.model_dump(exclude={"steps": {"__all__": {"line"}}})
