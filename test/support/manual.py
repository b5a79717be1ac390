"""Runs the commands of the manual's pages, in order, on the cluster that `make cluster` starts."""

import re
import sys
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from support.process import REPOSITORY, Process, scratch_directory
from support.wait import PATIENCE

_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
_FOREGROUND_SERVER = re.compile(
    r"^((?:certkeeper (?:run|operator)|examples/example_webhook.py) .*[^&\n])$", re.MULTILINE
)
_REPORT_FAILURE = """trap '((BASH_SUBSHELL)) && echo "failed: $BASH_COMMAND"' ERR"""
_END_OF_STEP = "=== end of step"


def commands(page: str, heading: str = "") -> str:
    """A script for a page, or for one `##` section. A block that starts with `# NAME.yaml` becomes that file."""
    text = (REPOSITORY / page).read_text()
    if heading:
        text = text.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    files, script = "", ""
    for language, indented in _BLOCK.findall(text):
        block = textwrap.dedent(indented)
        if language == "sh":
            script += re.sub(r"\\\n *", "", block)
        elif language == "console":
            script += "".join(re.findall(r"^\$ (.*\n)", block, re.MULTILINE))
        elif file := re.match(r"# (\S+\.yaml)\n", block):
            files += f"cat > {file[1]} <<'EOF'\n{block}EOF\n"
    assert script, f"{page} has no commands under {heading!r}"
    # No Pod ever starts, so Helm must not wait for one. A reader gives each server a terminal of its own.
    script = re.sub(r"^(helm .*) --wait\b", r"\1", script, flags=re.MULTILINE)
    return files + _FOREGROUND_SERVER.sub(r"\1 &", script)


@dataclass
class Step:
    """`given` provides what the page assumes. `then` checks its effect, and the output must match each of `shows`."""

    page: str
    heading: str = ""
    given: str = ""
    then: str = ""
    shows: Sequence[str] = ()

    def script(self) -> str:
        stop_servers = "trap 'kill $(jobs -pr) 2> /dev/null || true; wait' EXIT"
        parts = [
            stop_servers,
            textwrap.dedent(self.given),
            commands(self.page, self.heading),
            textwrap.dedent(self.then),
        ]
        return "\n".join(["(", *parts, ")", f"echo '{_END_OF_STEP}'"])


def follow(*steps: Step, prelude: str = "") -> None:
    """Stops at the first command that fails. Each step has a subshell, whose servers end with it."""
    script = scratch_directory("manual") / "steps.sh"
    # Collecting garbage less often makes each kubectl and helm cheaper.
    preamble = ["exec 2>&1", "export GOGC=400", "set -eE", _REPORT_FAILURE, textwrap.dedent(prelude)]
    script.write_text("\n".join([*preamble, *(step.script() for step in steps)]))
    # `timeout` ends the whole process group, so a loop that waits in vain does not outlive the test.
    limited = ["timeout", f"{4 * PATIENCE:g}", "bash", str(script)]
    shell = Process([sys.executable, REPOSITORY / "hack/local_cluster.py", *limited])
    exit_code = shell.wait(8 * PATIENCE)
    *outputs, rest = shell.stdout.split(_END_OF_STEP)
    assert exit_code == 0, f"after {len(outputs)} steps:\n{rest[-6000:]}{shell.log}"
    for step, output in zip(steps, outputs, strict=True):
        for pattern in step.shows:
            assert re.search(pattern, output), f"{step.page} {step.heading} does not show {pattern!r}:\n{output}"
