"""A report as JUnit XML, for a CI service's test view."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from .report import Report
from .result import Result

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def junit_xml(report: Report) -> str:
    root = Element("testsuites", name="opconform")
    idle = report.idle_backends()
    for backend in report.backends:
        suite = SubElement(root, "testsuite", name=backend.name)
        properties = SubElement(suite, "properties")
        for name, value in (("version", backend.version), ("arithmetic", report.arithmetic)):
            SubElement(properties, "property", name=name, value=value)
        suite.extend(_test_case(result) for result in report.results if result.backend == backend.name)
        # These fail the command, so they must not look green here.
        if backend.name in idle or not report.complete:
            message = "the backend ran no case" if report.complete else "the run ended before every case was judged"
            SubElement(SubElement(suite, "testcase", classname=backend.name, name="run"), "error", message=message)
    for element in (root, *root):
        element.attrib.update({name: str(len(list(element.iter(tag)))) for name, tag in _COUNTED.items()})
    ElementTree.indent(root)
    text = _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", ElementTree.tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _test_case(result: Result) -> Element:
    element = Element("testcase", classname=f"{result.backend}.{result.op}", name=result.case)
    if result.known is not None:
        SubElement(element, "skipped", message=f"known failure: {result.known}").text = result.explanation()
    elif result.verdict == "unsupported":
        SubElement(element, "skipped", message=f"unsupported: {result.message}")
    elif result.failed:
        tag = "failure" if result.verdict == "fail" else "error"
        SubElement(element, tag, type=result.rule, message=result.message).text = result.explanation()
    if result.log:
        SubElement(element, "system-out").text = result.log
    return element
