"""With PICKET_STRICT_SKIPS set, a test that skips fails, unless allowed_skips.txt lists it.

conftest.py applies that to pytest. `skips.py FOLDER REPORT` applies it to the JUnit report of a run of ctest.
"""

import os
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

LIST = Path(__file__).with_name("allowed_skips.txt")


def matches(pattern, text):
    return re.fullmatch(re.escape(pattern).replace(r"\*", ".*"), text)


def may_skip(where, test):
    if not os.environ.get("PICKET_STRICT_SKIPS"):
        return True
    lines = [line.split(maxsplit=2) for line in LIST.read_text().splitlines() if not line.startswith("#")]
    return any(matches(place, where) and matches(name, test) for place, name, _reason in lines)


def complaint(test, reason):
    return f"{test} skipped, and tests/{LIST.name} does not allow that: {reason}"


def check_ctest(folder, report):
    complaints = [complaint(case.get("name"), case.findtext("system-out"))
                  for case in ElementTree.parse(report).iter("testcase")
                  if case.get("status") in ("notrun", "disabled") and not may_skip(folder, case.get("name"))]
    return "\n".join(complaints) or None


if __name__ == "__main__":
    sys.exit(check_ctest(*sys.argv[1:]))
