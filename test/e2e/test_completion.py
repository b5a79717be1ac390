"""The completion scripts, each in its own shell."""

import subprocess

import pytest

from support.product import certkeeper

# zsh completes only at a terminal, so its compadd and _files are replaced.
ASK = {
    "bash": 'source ./script; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _certkeeper; printf "%s\\n" "${COMPREPLY[@]}"',
    "zsh": "compdef() {}; _files() {}; compadd() { shift; print -l -- ${(M)@:#$words[-1]*} }; "
    'source ./script; words=("$@"); CURRENT=$#; _certkeeper',
    "fish": 'source script; complete --do-complete "$argv" | string split --fields 1 \\t',
}


@pytest.mark.parametrize("shell", ASK)
def test_commands_flags_and_values(shell, tmp_path):
    def complete(line):
        name = [] if shell == "fish" else [shell]
        command = [shell, "-c", ASK[shell], *name, "certkeeper", *line.split(" ")]
        home = {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin"}
        asked = subprocess.run(command, cwd=tmp_path, env=home, capture_output=True, text=True)
        assert not asked.stderr
        return set(asked.stdout.split())

    (tmp_path / "script").write_text(certkeeper("completion", shell).stdout)

    assert complete("ru") == {"run"}
    assert complete("run --tls-s") == {"--tls-secret"}
    assert complete("run --key-algorithm rsa") == {"rsa-2048", "rsa-3072", "rsa-4096"}
    assert complete("status -o j") == {"json"}
    assert complete("status -o w") == {"wide"}
    assert complete("status --sort-by e") == {"expiry"}
    assert complete("status --ex") == {"--exit-code", "--expiring-within", "--external-ca"}
    assert complete("rotate --dr") == {"--dry-run"}
    assert complete("rotate --sel") == {"--selector"}
    assert complete("rbac op") == {"operator"}
    assert not complete("doctor --tls-s")
    assert "--service" not in complete("run --kubeconfig ")
