"""JUnit XML for build servers: a suite for each file, and a case for each group."""

from collections.abc import Iterable, Sequence
from xml.etree import ElementTree as xml  # noqa: N813

from ...core.level.findings import Status
from . import phrases
from .phrases import printable
from .record import Record, grouped, is_new_fault

_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def format_junit(records: Sequence[Record]) -> str:
    root = xml.Element("testsuites", name="Collision Check")
    root.extend(map(_suite, records))
    _count(root, sum(record["seconds"] for record in records))
    xml.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{xml.tostring(root, encoding="unicode")}\n'


def _suite(record: Record) -> xml.Element:
    suite = xml.Element("testsuite", name=printable(record["path"]))
    # One case that is always there: a clean file counts as a pass, and an incomplete one never does.
    case = _case(suite, "everything could be checked")
    if record["error"]:
        _outcome(case, "error", record["error"], [record["error"]])
    elif record["unchecked"]:
        message = f"{len(record['unchecked']):,} not checked"
        _outcome(case, "error", message, map(phrases.describe_unchecked, record["unchecked"]))
    elif "not_compared" in record:
        _outcome(case, "skipped", record["not_compared"]["message"])
    for group, findings in grouped(record):
        name = f"{phrases.kind_name(group['kind'])}: {phrases.pair(group['a'], group['b'])}"
        name += " (must fix)" if group.get("must_fix") else ""
        if is_new_fault(group):
            worst = phrases.describe(phrases.worst_of(findings))
            message = f"{phrases.counted(len(findings), 'finding')}; the worst is {worst}"
            details = map(phrases.describe_with_note, findings)
            _outcome(_case(suite, name), "failure", message, details).set("type", group["kind"])
        elif group["status"] == Status.ACCEPTED:
            notes = dict.fromkeys(finding["note"] for finding in findings if "note" in finding)
            _outcome(_case(suite, f"{name} (accepted)"), "skipped", "; ".join([f"{len(findings):,} accepted", *notes]))
    if not record["error"]:
        lines = [phrases.coverage(record), phrases.tally([record]), *(f"warning: {w}" for w in record["warnings"])]
        xml.SubElement(suite, "system-out").text = "\n".join(map(printable, lines))
    _count(suite, record["seconds"])
    return suite


def _case(suite: xml.Element, name: str) -> xml.Element:
    return xml.SubElement(suite, "testcase", classname=suite.attrib["name"], name=printable(name), time="0")


def _outcome(case: xml.Element, tag: str, message: str, lines: Iterable[str] = ()) -> xml.Element:
    outcome = xml.SubElement(case, tag, message=printable(message))
    outcome.text = "\n".join(map(printable, lines))
    return outcome


def _count(element: xml.Element, seconds: float) -> None:
    for attribute, tag in _COUNTS.items():
        if attribute != "skipped" or element.tag == "testsuite":
            element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    element.set("time", f"{seconds:.3f}")
