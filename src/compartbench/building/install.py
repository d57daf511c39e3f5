"""Sets mechanisms up on a target: finds their tools, copies their files, builds their launchers."""

import hashlib
import importlib.util
import shlex
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from compartbench.building.bindings import set_up_binding
from compartbench.building.programs import compiler_of, flags_of, launcher_recipe, make
from compartbench.building.sources import MOST_BYTES, digest
from compartbench.errors import InputError
from compartbench.experiments.params import Params
from compartbench.mechanisms.model import MECHANISMS, Mechanism, load_mechanism
from compartbench.mechanisms.template import expand, fill
from compartbench.study.site import Setup, Site

IN_PACKAGE = "package:"


@cache
def _ordinary_needs() -> frozenset[str]:
    """What any POSIX system gives is worth naming only because some mechanism lacks it."""
    lacked = (need for name in MECHANISMS.built_in() for need in load_mechanism(name).lacks)
    return frozenset({*lacked, "threads", "files"})


def unmet_need(site: Site, mechanism: Mechanism, needs: Sequence[str]) -> str | None:
    """Why a workload, or the mechanism itself, cannot run here."""
    host, target = site.host, site.workspace.target
    offered = {host.system.lower(), host.arch, *target.offers, *mechanism.offers}
    conditions = {
        "root": (host.uid == 0, "it needs root"),
        "two-cores": (len(host.cores) > 1, "it needs two cores"),
        "network": (site.access.network, "the access profile shuts the network"),
        "programs": (site.access.programs, "the access profile does not let it start programs"),
    }
    for need in needs:
        met, reason = conditions.get(need) or (
            need in offered or need in _ordinary_needs(),
            f"it needs '{need}', which neither this target nor this mechanism offers",
        )
        if need in mechanism.lacks or not met:
            return mechanism.lacks.get(need, reason)
    return None


def _in_package(candidate: str) -> str | None:
    package, _, pattern = candidate.removeprefix(IN_PACKAGE).partition("/")
    spec = importlib.util.find_spec(package) if package.isidentifier() else None
    found = sorted(Path(spec.origin).parent.glob(pattern)) if spec and spec.origin else []
    return str(found[0]) if found else None


def _find_tools(site: Site, setups: Sequence[Setup]) -> dict[str, bytes]:
    """Returns the tools that are files of ours, and must be copied to the target."""
    wanted = [
        (setup, name, [fill(candidate, site.values(setup)) for candidate in candidates])
        for setup in setups
        for name, candidates in setup.mechanism.tools.items()
    ]
    # A path may name a file that is no program, and may hold a wildcard.
    search = 'for c; do command -v "$c" && exit; case $c in /*) ls -d $c && exit;; esac; done'
    scripts = [f"set -- {shlex.join(candidates)}; {search}" for _, _, candidates in wanted]
    uploads = {}
    for (setup, name, candidates), result in zip(
        wanted, site.workspace.run_scripts(scripts) if scripts else [], strict=True
    ):
        found: str | None = result.stdout.partition("\n")[0]
        if (
            not found
            and candidates[0].startswith(IN_PACKAGE)
            and (found := _in_package(candidates[0]))
        ):
            uploads[found] = Path(found).read_bytes()
        if found:
            setup.own[name] = found
        elif not setup.problem:
            setup.problem = f"{candidates[0].removeprefix(IN_PACKAGE)} is not installed"
    return uploads


def _detect(site: Site, setups: Sequence[Setup]) -> None:
    scripts = list({script for setup in setups for script in setup.mechanism.detect.values()})
    answers = dict(zip(scripts, site.workspace.run_scripts(scripts), strict=True))
    for setup in setups:
        for name, script in setup.mechanism.detect.items():
            setup.own[name] = answers[script].stdout.strip()
            if step := answers[script].failed_step:
                setup.problem = setup.problem or step.stderr.strip() or f"{name}: {step.ending}"


def _apply_settings(site: Site, setup: Setup, settings: Params) -> None:
    for name, parameter in setup.mechanism.settings.items():
        key = f"{setup.name}.{name}"
        if name not in settings:
            setup.problem = setup.problem or f"it needs --param {key}=..."
            continue
        setup.own[name] = value = str(settings[name])
        if value:
            unit = " ns" * (parameter.type == "duration")
            setup.info.notes.append(f"({key} = {value}{unit})")
        if parameter.type == "file" and value:
            try:
                with Path(value).open("rb") as file:
                    content = file.read(MOST_BYTES + 1)
            except OSError as error:
                raise InputError(f"{key}: {value}: {error.strerror}") from None
            if len(content) > MOST_BYTES:
                raise InputError(f"{key}: {value} is larger than the limit of 64 MiB")
            path = f"bin/settings/{digest(key)}"
            site.workspace.upload({path: content})
            site.binaries[path] = hashlib.sha256(content).hexdigest()
            setup.own[name] = f"{site.root}/{path}"


def _describe(site: Site, setups: Sequence[Setup]) -> None:
    def shown(words: Sequence[str]) -> str:
        return shlex.join(words).replace(site.root, "$WORKSPACE")

    scripts = []
    for setup in setups:
        values, launch = site.values(setup), setup.mechanism.launch
        variables = [fill(f"{name}={text}", values) for name, text in launch.env.items()]
        setup.info.launch = shown([*variables, *expand(launch.prefix, values)])
        setup.info.compiler = shown([*compiler_of(site, setup), *flags_of(site, setup)])
        scripts.append(shlex.join(expand(setup.mechanism.version, values)))
    for setup, result in zip(setups, site.workspace.run_scripts(scripts), strict=True):
        setup.info.version = result.stdout.partition("\n")[0].strip()


def set_up(
    site: Site, mechanisms: Sequence[Mechanism], settings: Mapping[str, Params]
) -> list[Setup]:
    """A setup that cannot be used has its `problem`."""
    setups = [Setup(mechanism) for mechanism in mechanisms]
    for setup in setups:
        if reason := setup.mechanism.timing_only:
            setup.info.notes.append(f"For timing only: {reason}.")
        systems = setup.mechanism.systems
        if systems and site.host.system not in systems:
            setup.problem = f"it needs {' or '.join(systems)}, and this is {site.host.system}"
        setup.problem = setup.problem or unmet_need(site, setup.mechanism, setup.mechanism.needs)
        _apply_settings(site, setup, settings.get(setup.name, {}))
        set_up_binding(site, setup)
    _detect(site, [setup for setup in setups if not setup.problem])
    candidates = [setup for setup in setups if not setup.problem]
    uploads = _find_tools(site, candidates)
    recipes = {
        setup: recipe
        for setup in candidates
        if not setup.problem and (recipe := launcher_recipe(site, setup, uploads))
    }
    make(site, recipes.values())
    for setup, recipe in recipes.items():
        setup.own["launcher"] = f"{site.root}/{recipe.product}"
        setup.info.launcher = shlex.join(recipe.commands[-1]).replace(site.root, "$WORKSPACE")
        if site.built[recipe.product]:
            setup.problem = f"its launcher {site.built[recipe.product]}"
    for setup in candidates:
        if setup.problem and setup.mechanism.install:
            setup.problem += f". To get it: {setup.mechanism.install}"
    if usable := [setup for setup in setups if not setup.problem]:
        _describe(site, usable)
    return setups


def mirror(baseline: Setup, control: Mechanism) -> Setup:
    """The baseline under the control's name."""
    setup = Setup(baseline.mechanism, baseline.own, None, baseline.outside, baseline.name)
    renamed = {"name": control.name, "description": control.description, "is_control": True}
    setup.info = baseline.info.model_copy(update=renamed | {"parent": None, "notes": []})
    return setup
