"""Certificates that share the CA of a site's own, kept by an operator or by `run` processes."""

import abc
import re

from support.declared import KIND, declare, edit, install_crd, opt_in, start_operator
from support.product import Certkeeper
from support.site import CA_SECRET, SERVICE, Site
from support.wait import eventually

USAGES = ["server", "client"]


def secret_of(member: str) -> str:
    return f"{member}-tls"


class Members(abc.ABC):
    """Add SERVICE first: it makes the CA, and has the site's webhook as a target. `port` is that of a proxy."""

    def __init__(self, site: Site, delay: str, replicas: int = 1, port: int | None = None) -> None:
        self.site = site
        self.settings: dict[str, dict[str, object]] = {}
        self.controllers: dict[str, list[Certkeeper]] = {}
        self._delay = delay
        self._replicas = replicas
        self._port = port

    def add(self, name: str, **settings: object) -> None:
        """The settings are fields of a ServingCertificate."""
        self.settings[name] = settings
        self._start(name)
        if name == SERVICE:
            eventually("the CA has signed a first leaf", self.site.leaf)

    def remove(self, name: str) -> None:
        self._stop(name)
        del self.settings[name]
        self.site.delete_secret(secret_of(name))

    def set_delay(self, delay: str) -> None:
        self._delay = delay
        for name in self.settings:
            self._apply_delay(name)

    def crash(self, controller: str | None = None) -> None:
        """Kills the last replica of one controller, by default the first, and starts another."""
        replicas = self.controllers[controller or next(iter(self.controllers))]
        replicas[-1].kill()
        replicas[-1] = self._clone(replicas[-1])

    def _keep_running(self, controller: str, first: Certkeeper) -> None:
        self.controllers[controller] = [first, *(self._clone(first) for _ in range(self._replicas - 1))]

    def _clone(self, process: Certkeeper) -> Certkeeper:
        return self.site.keeper.spawn(*process.command[1:])

    @abc.abstractmethod
    def _start(self, name: str) -> None: ...

    @abc.abstractmethod
    def _stop(self, name: str) -> None: ...

    @abc.abstractmethod
    def _apply_delay(self, name: str) -> None: ...


class Declared(Members):
    """One operator keeps them all."""

    def _start(self, name: str) -> None:
        site = self.site
        if not self.controllers:
            install_crd(site.api)
            opt_in(site)
            self._keep_running("operator", start_operator(site, port=self._port))
        spec = {"service": name, "caSecret": CA_SECRET, "usages": USAGES, "propagationDelay": self._delay}
        declare(site, name, None, None, **spec, **self.settings[name])

    def _stop(self, name: str) -> None:
        self.site.api.delete(self.site.path(KIND, name))

    def _apply_delay(self, name: str) -> None:
        edit(self.site, name, propagationDelay=self._delay)


class Running(Members):
    """Each has `run` processes of its own, which see no other certificate."""

    def _start(self, name: str) -> None:
        site = self.site
        flags = ["--namespace", site.namespace, "--service", name, "--ca-secret", CA_SECRET]
        flags += ["--usage", ",".join(USAGES), "--propagation-delay", self._delay]
        flags += ["--inject", site.target] if name == SERVICE else []
        for field, value in self.settings[name].items():
            flag = "--" + re.sub("(?=[A-Z])", "-", field).lower()
            flags += [flag] if value is True else [flag, str(value)]
        kubeconfig = site.cluster.kubeconfig(site.keeper.account_for(*flags).token, self._port)
        self._keep_running(name, site.keeper.spawn("run", "--kubeconfig", kubeconfig, *flags))

    def _stop(self, name: str) -> None:
        for process in self.controllers.pop(name):
            process.kill()

    def _apply_delay(self, name: str) -> None:
        self._stop(name)
        self._start(name)
