"""What may change when a run goes on, and what may not."""

from dataclasses import replace
from pathlib import Path

from compartbench.definitions import validate
from compartbench.errors import InputError
from compartbench.results.folder import MANIFEST
from compartbench.results.model import Caution, Manifest
from compartbench.study.model import Study
from compartbench.study.plan import Plan
from compartbench.version import __version__

_MAY_CHANGE = {"rounds", "budget", "timeout", "seed", "description", "notes", "allow_crash_risk"}
# A board may come back at another address. Its facts say whether it is the same machine.
_MAY_CHANGE |= {"retry_crashed", "target", "precision", "layout"}


def _refuse(difference: str) -> InputError:
    return InputError(f"cannot resume: {difference}. Start a new run with another --out.")


def stored_study(manifest: Manifest, folder: Path) -> Study:
    if not manifest.definitions:
        raise InputError(f"{folder} was {manifest.provenance}, not run, so it cannot be resumed")
    return validate(Study, manifest.study, folder / MANIFEST)


def check_same_study(stored: Study, study: Study) -> None:
    for key in Study.model_fields.keys() - _MAY_CHANGE:
        if getattr(stored, key) != getattr(study, key):
            raise _refuse(f"the workload differs from the stored run's, in '{key}'")


def as_begun(plan: Plan, stored: Manifest) -> Plan:
    """Without the parents that a later release would have added."""
    begun = {each.name for each in stored.mechanisms} | plan.named
    kept = [each for each in plan.mechanisms if each.name in begun or not each.joins_children]
    return replace(plan, mechanisms=kept)


def check_same_host(stored: Manifest, identity: dict[str, str]) -> None:
    for name, value in stored.host.items():
        if identity.get(name) != value:
            raise _refuse(
                f"this is another host: '{name}' was {value}, and is {identity.get(name)}"
            )


def _changed_binaries(stored: Manifest, fresh: Manifest) -> list[str]:
    shared = sorted(stored.binaries.keys() & fresh.binaries.keys())
    return [path for path in shared if stored.binaries[path] != fresh.binaries[path]]


def _is_the_users(path: str) -> bool:
    return path.startswith(("/", "bin/user-", "bin/settings/"))


def _check_same_work(stored: Manifest, fresh: Manifest) -> list[Caution]:
    """An upgrade changes our own files, and must not strand a run. It is told, not refused."""
    before, now = ({m.name: m.version for m in each.mechanisms} for each in (stored, fresh))
    for name in before.keys() | now.keys():
        if before.get(name) != now.get(name):
            raise _refuse(f"the mechanism '{name}' has changed, appeared or stopped working")
    began_with = stored.versions.get("compartbench")
    is_upgraded, binaries = began_with != __version__, _changed_binaries(stored, fresh)
    same_files = stored.definitions == fresh.definitions
    if not same_files and not is_upgraded:
        raise _refuse("the workload differs: the file of an experiment or mechanism has changed")
    for path in binaries:
        if _is_the_users(path) or not is_upgraded:
            raise _refuse(f"the workload differs: the binary {path} has changed")
    if same_files and not binaries:
        return []
    message = (
        f"The run began with compartbench {began_with} and went on with {__version__}, whose "
        "programs or definitions differ. Each ratio is still taken within one round, but early "
        "and late rounds may not measure quite the same thing."
    )
    return [Caution(code="upgraded", message=message)]


def continued(stored: Manifest, fresh: Manifest) -> Manifest:
    """The stored run's manifest, for one more attempt under the fresh one's limits."""
    added = [each for each in _check_same_work(stored, fresh) if each not in stored.warnings]
    changes = {"study": fresh.study, "attempts": stored.attempts + 1, "stopped": None}
    changes["warnings"] = stored.warnings + added
    limits = {key: fresh.study.get(key) for key in ("rounds", "budget")}
    if stored.repeat and limits != {key: stored.study.get(key) for key in limits}:
        later = " ".join(f"--{key} {value:g}" for key, value in limits.items() if value)
        changes["repeat"] = f"{stored.repeat}\n# It was then resumed with {later}"
    return stored.model_copy(update=changes)
