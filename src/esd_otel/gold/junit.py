"""The gate's decision as JUnit XML: one test for each of its conditions, and one for each case."""

from __future__ import annotations

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from esd_otel.gold.gate import Decision

# ElementTree would write these, and no XML parser would read them back.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def to_junit(decision: Decision) -> str:
    root = Element("testsuites", name="esd gate")
    gate = SubElement(root, "testsuite", name="gate")
    for condition in decision.conditions:
        test = SubElement(gate, "testcase", classname=f"gate.{decision.config.name}", name=condition.name)
        if not condition.met:
            SubElement(test, "skipped" if condition.met is None else "failure", message=condition.reason)

    cases = SubElement(root, "testsuite", name=decision.config.name)
    classname = f"gold.{decision.config.name}"
    for case in decision.config.cases:
        seconds = sum(attempt.execution_time_seconds or 0 for attempt in case.attempts)
        test = SubElement(cases, "testcase", classname=classname, name=case.case_id, time=f"{seconds:.3f}")
        if case.status != "passed":
            tag = "error" if case.status == "error" else "failure"
            problem = SubElement(test, tag, type=decision.label(case), message=" ".join(case.worst.reasons))
            problem.text = f"Expected: {case.expected}\nActual: {case.actual}"
    for case in decision.missing:
        test = SubElement(cases, "testcase", classname=classname, name=case.case_id)
        SubElement(test, "failure", type="missing", message="In the approved report, but missing now.")

    counted = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for element in (root, gate, cases):
        element.attrib |= {total: str(len(element.findall(f".//{tag}"))) for total, tag in counted.items()}
    indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + _NOT_XML.sub("\ufffd", tostring(root, "unicode")) + "\n"
