"""Runs the commands that certkeeper prints as remedies."""

import re
import shlex

from support.product import certkeeper
from support.site import Site


def follow_remedy(site: Site, message: str, *more: str) -> str:
    """Runs the first command in backquotes against the site's control plane, and returns its output."""
    program, *arguments = shlex.split(re.findall(r"`((?:certkeeper|kubectl) [^`]+)`", message)[0])
    if program == "kubectl":
        done = site.cluster.kubectl(*arguments, *more)
        assert done.returncode == 0, done.stderr
        return done.stdout
    process = certkeeper(*arguments, *more, "--kubeconfig", site.cluster.kubeconfig(site.cluster.admin_token))
    assert process.exit_code == 0, process.log
    return process.stdout
