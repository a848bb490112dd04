"""The details of a review that was stored without any, from the documents that it does have."""

import json
import re
from collections.abc import Iterator, Mapping
from html import unescape
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree

from labproof.events.review import Devices, ReviewCompleted
from labproof.ports import Blobs
from labproof_reviewer.network.drawing.style import COLOURS
from labproof_reviewer.network.drawing.svg import Region
from labproof_reviewer.network.findings import SEVERITIES
from labproof_reviewer.network.review.details import Details, Drawing, FindingRow, change_row

_RECOVERED = (
    "An earlier labproof made this review. It kept no paths, and did not say which finding cuts "
    "off which device."
)
_NOTE = re.compile(r"^> (?:⚠️ )?(.*)$", re.MULTILINE)
_OMISSION = re.compile(r"<summary>(.* not (?:evaluated|analysed))</summary>")
_LEFT_OUT = re.compile(
    r"^[\d,]+ more changed or cut-off .* left out of the drawing\.", re.MULTILINE
)
_LOOKS = {colours.fill: look for look, colours in COLOURS.items()}


async def recovered_details(review: ReviewCompleted, blobs: Blobs) -> Details:
    async def read(digest: str) -> str:
        return (await blobs.get_blobs([digest]))[0].decode()

    comment, [run] = await read(review.comment), json.loads(await read(review.new_findings))["runs"]
    plan = json.loads(await read(review.plan)) if review.plan else {}
    devices = Devices.model_validate_json(await read(review.devices)).devices
    drawing = None
    if review.drawing:
        regions = list(_regions(await read(review.drawing)))
        drawing = Drawing(review.drawing, regions, " ".join(_LEFT_OUT.findall(comment)))
    findings = (_row(result, run["tool"]["driver"]["rules"]) for result in run["results"])
    return Details(
        is_recovered=True,
        base=plan.get("source", {}).get("description", ""),
        head=plan.get("target", {}).get("description", ""),
        notes=[
            *(re.sub(r"\*\*|`", "", unescape(note)) for note in _NOTE.findall(comment)),
            *(f"{summary}; the comment has more." for summary in _OMISSION.findall(comment)),
            _RECOVERED,
        ],
        weakened=review.weakened,
        cut_off=[device.qualified_name for device in devices if device.cut_off],
        findings=sorted(findings, key=lambda row: SEVERITIES.index(row.severity)),
        changes=list(map(change_row, plan.get("changes", ()))),
        drawing=drawing,
    )


def _row(result: Mapping[str, Any], rules: list[Mapping[str, Any]]) -> FindingRow:
    location, about = result["locations"][0]["physicalLocation"], result["properties"]
    file, line = location["artifactLocation"]["uri"], location.get("region", {}).get("startLine")
    return FindingRow(
        rule=result["ruleId"],
        title=rules[result["ruleIndex"]]["shortDescription"]["text"],
        severity="info" if result["level"] == "note" else result["level"],
        message=result["message"]["text"],
        place=unquote(file) + (f":{line}" if line else ""),
        elements=[about["element"]] if "element" in about else [],
    )


def _regions(svg: str) -> Iterator[Region]:
    """A device is a group of a title, which starts with its name, and a rectangle."""
    for group in ElementTree.fromstring(svg).iterfind("{*}g"):
        if (rect := group.find("{*}rect")) is not None:
            name = group.findtext("{*}title", "").partition(": ")[0]
            x, y, width, height = (int(rect.attrib[key]) for key in ("x", "y", "width", "height"))
            yield Region(name, _LOOKS[rect.attrib["fill"]], x, y, width, height)
