"""The Test Anything Protocol, as tape and node-tap print it."""

import re
import textwrap

from ronde.watches.tests.results import EVERYTHING, FailureDetail, Results

_LINE = re.compile(
    r"(?m)^(?:# (?!Subtest)(?P<title>.*)"
    r"|(?P<verdict>ok|not ok) \d+ (?P<dash>- )?(?P<text>.*?)(?: # (?P<directive>\w+).*)?)$"
    r"(?P<details>(?:\n  ---(?:\n  .*)*)?)"
)


def read_tap(output: str) -> Results:
    """tape prints a test's title as a comment, then a line for each assertion.

    An assertion's text may change when it fails, so only the test has a result.
    """
    results = Results()
    if not (start := re.search(r"(?m)^TAP version \d+$", output)):
        return results
    title = ""
    for line in _LINE.finditer(output, start.end()):
        if not line["verdict"]:
            title = line["title"]
            continue
        name = line["text"] if line["dash"] or not title else title
        if (line["directive"] or "").upper() in ("SKIP", "TODO"):
            results.add_skip(name)
        elif line["verdict"] == "ok":
            results.add_pass(name)
        else:
            details = textwrap.dedent(line["details"]).strip("-.\n")
            message = f"{line['text']}\n{details}".partition("\n  stack:")[0]
            results.add_failure(name, FailureDetail.of(message, details))
    if not re.search(r"(?m)^1\.\.\d+", output):
        results.broken[EVERYTHING] = FailureDetail.of(output[-2000:], output)
    return results
