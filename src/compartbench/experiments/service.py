"""An experiment of the kind `service`, and the address at which the user's server is loaded."""

import ipaddress
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import quote, urlsplit

from compartbench.errors import InputError
from compartbench.experiments.model import Experiment
from compartbench.experiments.params import Parameter, Params
from compartbench.experiments.server import COMMON, SECOND, load_times

MOST_URL_CHARACTERS = 8000


@dataclass(frozen=True)
class Address:
    # `localhost` is both kinds of loopback, since a server may listen on either.
    hosts: tuple[str, ...]
    port: int
    request: str


def _loopback(host: str) -> tuple[str, ...]:
    if host == "localhost":
        return "127.0.0.1", "::1"
    address = ipaddress.ip_address(host)
    if not address.is_loopback or "%" in host or (address.version == 6 and int(address) != 1):
        raise ValueError(host)
    return (str(address),)


def parse_address(url: str) -> Address:
    def refuse(problem: str) -> InputError:
        return InputError(f"--serve '{url[:80]}': {problem}")

    url = url.strip()
    if len(url) > MOST_URL_CHARACTERS:
        raise refuse(f"an address has at most {MOST_URL_CHARACTERS:,} characters")
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        port = 80 if parts.port is None else parts.port
    except ValueError:
        raise refuse("give an address such as http://127.0.0.1:8080/path") from None
    if parts.scheme != "http" or "@" in parts.netloc or not port:
        raise refuse("only plain http is spoken, to a port from 1 up, with no user name")
    try:
        hosts = _loopback(parts.hostname or "")
    except ValueError:
        raise refuse("only loopback is loaded: 127.0.0.1, [::1] or localhost") from None
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    target = quote(target, safe="%/?=&:@!$'()*+,;~[]", errors="surrogateescape")
    headers = f"Host: {parts.netloc}\r\nUser-Agent: compartbench\r\nAccept: */*\r\n"
    return Address(hosts, port, f"GET {target} HTTP/1.1\r\n{headers}\r\n")


class ServiceExperiment(Experiment):
    @property
    def parameters(self) -> dict[str, Parameter]:
        return self.params | {name: COMMON[name] for name in ("duration", "warm_up")}

    def completed(self, path: Path) -> Self:
        """The user brings the program."""
        return self

    def rough_seconds(self, params: Params, sample_time: float, quick: bool) -> float:
        return self.estimate.iteration + sum(load_times(params, quick)) / SECOND
