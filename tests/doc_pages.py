"""Reads the manual: its pages, and their commands, headings and links."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("boards/*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.M | re.S)


class Step(NamedTuple):
    """A shell command or a block of Python. A `console` block shows each command's `output`.

    There, `...` stands for anything.
    """

    language: str
    text: str
    output: str = ""


def steps_of(page):
    steps = []
    for language, body in FENCE.findall(page.read_text("utf-8")):
        lines = re.sub(r" *\\\n *", " ", body)
        if language == "python":
            steps.append(Step(language, body))
        elif language == "sh":
            steps += [Step(language, _bare(line)) for line in lines.splitlines() if _bare(line)]
        elif language == "console":
            for command, output in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", lines, re.M):
                steps.append(Step(language, _bare(command), output))
        else:
            assert language in ("", "text", "toml", "json", "verilog"), f"what is {language}?"
    return steps


def _bare(line):
    return re.sub(r"(^| )#.*", "", line).strip()


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


def links(page):
    """The file and the anchor of each relative link."""
    for target in re.findall(r"]\((?!https?:)([^)]*)\)", prose(page)):
        file, _, anchor = target.partition("#")
        yield (page.parent / file).resolve() if file else page, anchor
