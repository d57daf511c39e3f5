"""Sets mechanisms up on a target: finds their tools, copies their files, builds their launchers."""

import importlib.util
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from compartbench.access.model import Profile
from compartbench.access.needs import unmet_need
from compartbench.batch import Batch
from compartbench.building.bindings import set_up_binding
from compartbench.building.bindings.dropin.walls import build_walls
from compartbench.building.builder import Builder
from compartbench.building.installed import Installed, stacked
from compartbench.building.launchers import environment_recipe, launcher_recipe
from compartbench.building.policy_patterns import for_target
from compartbench.building.seccomp_json.compiling import compile_profile
from compartbench.building.sources import MOST_BYTES, digest
from compartbench.errors import InputError
from compartbench.experiments.params import Params
from compartbench.mechanisms.defending import emulated, in_one_emulator
from compartbench.mechanisms.model import Mechanism, stack_of
from compartbench.mechanisms.template import expand, fill
from compartbench.targets.tools import find_tools
from compartbench.units import show_duration

IN_PACKAGE = "package:"
Installation = Batch[Installed, str]


def _obstacle(installed: Installed, settings: Params) -> str | None:
    mechanism, system = installed.mechanism, installed.target.host.system
    if mechanism.systems and system not in mechanism.systems:
        return f"it needs {' or '.join(mechanism.systems)}, and this is {system}"
    if reason := unmet_need(installed.target, installed.profile, mechanism, mechanism.needs):
        return reason
    unset = [name for name in mechanism.settings if name not in settings]
    return f"it needs --param {mechanism.name}.{unset[0]}=..." if unset else None


def _read_setting(key: str, file: str) -> bytes:
    try:
        with Path(file).open("rb") as opened:
            content = opened.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{key}: {file}: {error.strerror}") from None
    if len(content) > MOST_BYTES:
        raise InputError(f"{key}: {file} is larger than the limit of 64 MiB")
    return content


def _upload_setting(builder: Builder, key: str, content: bytes) -> str:
    path = f"bin/settings/{digest(key)}"
    builder.target.workspace.upload({path: content})
    builder.hash_content(path, content)
    return f"{builder.target.root}/{path}"


def _with_settings(builder: Builder, installed: Installed, settings: Params) -> Installed:
    mechanism, host, placeholders = installed.mechanism, builder.target.host, {}
    notes = [f"For timing only: {mechanism.timing_only}."] if mechanism.timing_only else []
    for name, setting in settings.items():
        key, value, kind = f"{mechanism.name}.{name}", str(setting), mechanism.settings[name].type
        if value:
            shown = show_duration(float(value)) if kind == "duration" else value
            notes.append(f"({key} = {shown})")
        if value and kind == "file":
            value = _upload_setting(builder, key, _read_setting(key, value))
        elif value and kind == "c18n-policy":
            policy, unmatched = for_target(_read_setting(key, value), builder.target.workspace)
            if unmatched:
                notes.append(f"No library here matches {', '.join(unmatched)}.")
            value = _upload_setting(builder, key, policy)
        elif value and kind == "seccomp-json" and host.system == "Linux":
            compiled = compile_profile(Path(value), host.arch, host.identity["Kernel"])
            notes.append(compiled.note)
            value = _upload_setting(builder, key, compiled.program)
        placeholders[name] = value
    return replace(installed, placeholders=placeholders, notes=notes)


def _emulate_missing_hardware(builder: Builder, candidates: Sequence[Installed]) -> Installation:
    tests = {c: c.mechanism.emulation.unless for c in candidates if c.mechanism.emulation}
    results = builder.target.workspace.run_scripts(list(tests.values()))
    lacking = {each for each, result in zip(tests, results, strict=True) if result.failed_step}
    return Batch(
        [replace(c, mechanism=emulated(c.mechanism)) if c in lacking else c for c in candidates]
    )


def _detect(builder: Builder, candidates: Sequence[Installed]) -> Installation:
    scripts = list({script for each in candidates for script in each.mechanism.detect.values()})
    answers = dict(zip(scripts, builder.target.workspace.run_scripts(scripts), strict=True))
    ready, skipped = [], {}
    for each in candidates:
        results = {name: answers[script] for name, script in each.mechanism.detect.items()}
        failed = [(name, step) for name, r in results.items() if (step := r.failed_step)]
        if failed:
            name, step = failed[0]
            skipped[each.name] = step.stderr.strip() or f"{name}: {step.ending}"
        else:
            ready.append(each.knowing({name: r.stdout.strip() for name, r in results.items()}))
    return Batch(ready, skipped)


def _in_package(candidate: str) -> str | None:
    """A file of one of our Python dependencies."""
    if not candidate.startswith(IN_PACKAGE):
        return None
    package, _, pattern = candidate.removeprefix(IN_PACKAGE).partition("/")
    spec = importlib.util.find_spec(package) if package.isidentifier() else None
    found = sorted(Path(spec.origin).parent.glob(pattern)) if spec and spec.origin else []
    return str(found[0]) if found else None


def _find_tools(builder: Builder, candidates: Sequence[Installed]) -> Installation:
    wanted = {
        (each.name, tool): [fill(choice, each.values()) for choice in choices]
        for each in candidates
        for tool, choices in each.mechanism.tools.items()
    }
    paths = find_tools(builder.target.workspace, list(wanted.values()))
    there = dict(zip(wanted, paths, strict=True))
    ready, skipped = [], {}
    for each in candidates:
        tools, ours, missing = {}, [], []
        for tool in each.mechanism.tools:
            first = wanted[each.name, tool][0]
            if path := there[each.name, tool]:
                tools[tool] = path
            elif path := _in_package(first):
                tools[tool] = path
                ours.append(path)
            else:
                missing.append(first.removeprefix(IN_PACKAGE))
        if missing:
            skipped[each.name] = each.mechanism.with_advice(f"{missing[0]} is not installed")
        else:
            ready.append(replace(each.knowing(tools), our_files=ours))
    return Batch(ready, skipped)


def _build_launchers(builder: Builder, candidates: Sequence[Installed]) -> Installation:
    recipes = {
        each: launcher_recipe(each, each.mechanism.launcher)
        for each in candidates
        if each.mechanism.launcher
    }
    builder.make(recipes.values())
    ready, skipped = [], {}
    for each in candidates:
        if not (recipe := recipes.get(each)):
            ready.append(each)
        elif problem := builder.problem(recipe.product):
            skipped[each.name] = each.mechanism.with_advice(f"its launcher {problem}")
        else:
            built = each.knowing({"launcher": f"{builder.target.root}/{recipe.product}"})
            ready.append(replace(built, launcher_build=shlex.join(recipe.commands[-1])))
    return Batch(ready, skipped)


def _arrange_undoing(builder: Builder, candidates: Sequence[Installed]) -> Installation:
    scripts = {script for each in candidates if (script := each.mechanism.undo)}
    builder.target.workspace.run_scripts(
        [f"mkdir -p undo && (\n{script}\n) >> undo/{digest(script)}" for script in scripts]
    )
    return Batch(list(candidates))


def _ask_versions(builder: Builder, candidates: Sequence[Installed]) -> Installation:
    scripts = [shlex.join(expand(each.mechanism.version, each.values())) for each in candidates]
    results = builder.target.workspace.run_scripts(scripts)
    versions = [result.stdout.partition("\n")[0].strip() for result in results]
    return Batch([replace(c, version=v) for c, v in zip(candidates, versions, strict=True)])


def _install_singly(
    builder: Builder,
    profile: Profile,
    mechanisms: Sequence[Mechanism],
    settings: Mapping[str, Params],
) -> Installation:
    batch: Installation = Batch()
    for mechanism in mechanisms:
        own = settings.get(mechanism.name, {})
        installed = _with_settings(builder, Installed(mechanism, builder.target, profile), own)
        if obstacle := _obstacle(installed, own):
            batch += Batch(skipped={mechanism.name: obstacle})
        else:
            batch += set_up_binding(installed)
    batch = batch.then(partial(_emulate_missing_hardware, builder))
    for step in (
        _detect,
        _find_tools,
        _build_launchers,
        build_walls,
        _arrange_undoing,
        _ask_versions,
    ):
        batch = batch.then(partial(step, builder))
    return batch


def _stacked_here(stack: Mechanism, layers: Sequence[Installed]) -> Installed:
    """Raises an InputError where layers that combine on their hardware do not when emulated."""
    if not any(layer.mechanism.is_emulated for layer in layers):
        return stacked(stack, layers)
    forms = in_one_emulator([layer.mechanism for layer in layers])
    layers = [replace(each, mechanism=form) for each, form in zip(layers, forms, strict=True)]
    return stacked(stack_of(forms), layers)


def install(
    builder: Builder,
    profile: Profile,
    mechanisms: Sequence[Mechanism],
    settings: Mapping[str, Params],
) -> Installation:
    """Those that are skipped are listed by name. Stacks share the layers that they have alike."""
    single: dict[str, Mechanism] = {}
    for layer in (layer for each in mechanisms for layer in each.layers or [each]):
        if single.setdefault(layer.name, layer) != layer:
            raise InputError(f"two mechanisms are named '{layer.name}'")
    if profile.environment is not None:
        builder.make([environment_recipe(builder.target.compiler)])
    done = _install_singly(builder, profile, list(single.values()), settings)
    found, ready, skipped = {each.name: each for each in done.ready}, [], {}
    for mechanism in mechanisms:
        names = [layer.name for layer in mechanism.layers or [mechanism]]
        if missing := next((name for name in names if name in done.skipped), None):
            which = f"its layer {missing} cannot run: " if mechanism.layers else ""
            skipped[mechanism.name] = which + done.skipped[missing]
        elif mechanism.layers:
            try:
                ready.append(_stacked_here(mechanism, [found[name] for name in names]))
            except InputError as error:
                skipped[mechanism.name] = str(error).removeprefix(f"{mechanism.name}: ")
        else:
            ready.append(found[mechanism.name])
    return replace(done, ready=ready, skipped=skipped)
