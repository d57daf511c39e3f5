"""Names that suggest a secret, among files and variables. No content is ever read."""

import os
import re
from collections import deque
from collections.abc import Iterable

from compartbench.access.model import Profile
from compartbench.access.paths import entries, within

MOST_LOOKED_AT = 20_000
_FILE = re.compile(
    r"""(?ix)(?:^|/)(?:
    \.env(?:\.(?!example|sample|template|dist)[\w.-]+)? | [\w-]+\.env | \.envrc
    | id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)? | [^/]*\.(?:key|p12|pfx|kdbx|keystore|tfstate)
    | [^/]*(?:key|private)[^/]*\.pem | \.(?:netrc|pgpass|pypirc|npmrc|htpasswd|git-credentials)
    | \.?(?:credentials|secrets?|passwords?|tokens?)(?:\.(?:json|ya?ml|toml|ini|txt|env))?
    | \.(?:ssh|aws|gnupg|kube) | \.docker/config\.json | etc/g?shadow
    )$"""
)
_VARIABLE = re.compile(
    r"(?i)(?:^|_)(?:TOKEN|SECRET|PASS|\w*PASSW(?:OR)?D|PASSPHRASE|CREDENTIALS?|(?:API)?KEY|PAT)(?:_|$)"
)
# Other people's code, in which such names are modules and test data.
_NOT_SEARCHED = frozenset({"node_modules", "site-packages", "dist-packages", ".git", "__pycache__"})
_SYSTEM = ("/usr", "/lib", "/lib64", "/bin", "/sbin", "/proc", "/sys", "/dev")


def is_secret_file(path: str) -> bool:
    return bool(_FILE.search(path)) and not within(path, _SYSTEM)


def secret_variables(names: Iterable[str]) -> list[str]:
    return sorted(name for name in names if _VARIABLE.search(name))


def secret_files(paths: Iterable[str]) -> list[str]:
    """At or below `paths`, nearest first, as far as a bounded search goes."""
    waiting = deque(path.rstrip("/") or "/" for path in dict.fromkeys(paths))
    found, looked_at = [], 0
    while waiting:
        path = waiting.popleft()
        if is_secret_file(path):
            if os.path.exists(path):  # noqa: PTH110
                found.append(path)
        elif looked_at < MOST_LOOKED_AT and not within(path, _SYSTEM):
            inside = [
                e for e in entries(path) if e.name not in _NOT_SEARCHED and not e.is_symlink()
            ]
            looked_at += len(inside)
            waiting += [e.path for e in inside if e.is_dir() or _FILE.search(e.path)]
    return list(dict.fromkeys(found))


def secrets_in_reach(profile: Profile) -> tuple[list[str], list[str]]:
    """The files, and the variables of our own environment."""
    paths = [*profile.read, *profile.write, *filter(os.path.isfile, profile.look)]
    names = os.environ.keys() & (os.environ if profile.environment is None else profile.environment)
    return secret_files(paths), secret_variables(names)
