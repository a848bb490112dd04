"""`python -m labproof_network.inventory.reference docs` writes both into that folder."""

import json
import sys
from pathlib import Path

from .json_schema import json_schema
from .manual import manual


def generated() -> dict[str, str]:
    return {
        "inventory-fields.md": manual(),
        "schemas/inventory.schema.json": json.dumps(json_schema(), indent=1) + "\n",
    }


if __name__ == "__main__":
    for name, text in generated().items():
        Path(sys.argv[1], name).write_text(text, encoding="utf-8")
