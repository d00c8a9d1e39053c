"""opconform report"""

import argparse
import sys
from pathlib import Path

from ..errors import SetupError
from ..files import require_writable, write_atomically
from ..pages.findings import gather
from ..pages.render import counted, to_html, to_markdown
from ..pages.runs import merge
from ..pages.traced import load_traced
from ..result import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", nargs="+", type=Path, metavar="RUN.json", help="what `--json` wrote, gzipped or not; all are merged")
    add("--markdown", type=Path, metavar="FILE", help="write Markdown (default: print it, unless --html is given)")
    add("--html", type=Path, metavar="FILE", help="write one self-contained page")
    add("--findings", type=Path, metavar="DIR", help="a folder of traced findings: findings.toml and its scripts")
    add("--require-traced", action="store_true", help="exit 1 if a failure is untraced, or a finding covers none")


def main(options: argparse.Namespace) -> int:
    if options.require_traced and not options.findings:
        raise SetupError("--require-traced needs --findings DIR")
    outputs = [(path, render) for path, render in ((options.markdown, to_markdown), (options.html, to_html)) if path]
    taken = [path.resolve() for path in options.runs]
    for path, _ in outputs:
        require_writable(path)
        if path.resolve() in taken:
            raise SetupError(f"cannot write {path}: the command names it twice")
        taken.append(path.resolve())

    traced = load_traced(options.findings) if options.findings else None
    runs = merge(options.runs)
    findings = gather(runs, traced)
    for path, render in outputs:
        write_atomically(path, render(runs, findings))
    if not outputs:
        sys.stdout.buffer.write(to_markdown(runs, findings).encode(errors="backslashreplace"))

    loose_ends = [f"the finding {finding.id} covers no failure" for finding in findings.idle]
    for entry in findings.untraced:
        first, count = entry.failures[0], counted(len(entry.failures), "case")
        loose_ends.append(f"untraced: {first.backend}, {entry.title} ({count}, such as {first.case})")
    for line in loose_ends:
        print(printable(line), file=sys.stderr)
    return 1 if options.require_traced and loose_ends else 0
