"""The short examples in tests/data/grounding/examples.txt."""

from typing import NamedTuple

from tests.support.data import DATA

FILE = DATA / "grounding" / "examples.txt"


class Example(NamedTuple):
    behaviour: str
    source: str
    response: str
    expected: str


def examples():
    behaviour = source = ""
    for line in FILE.read_text(encoding="utf-8").splitlines():
        mark, _, text = line.replace("\\n", "\n").partition(" ")
        if mark == "##":
            behaviour = text
        elif mark == ">":
            source = text
        elif mark not in ("", "#"):
            yield Example(behaviour, source, text, mark)
