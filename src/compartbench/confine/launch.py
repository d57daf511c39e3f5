"""Turns programs, inside a wall or outside it, into a trial for the supervisor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from compartbench.access.mounts import oci_mounts
from compartbench.access.ordinary import callers_limits, callers_variables, is_setting
from compartbench.building.installed import Installed
from compartbench.building.launchers import ENVIRONMENT_FILTER
from compartbench.building.programs import program_path
from compartbench.confine.wall import Wall
from compartbench.experiments.model import Workload
from compartbench.experiments.params import Params
from compartbench.mechanisms.oci import oci_config
from compartbench.mechanisms.template import expand, fill
from compartbench.targets.opened import Slot
from compartbench.targets.trial import Fresh, Mode, Step, Trial

LISTS = ("LD_PRELOAD", "GLIBC_TUNABLES")


@dataclass(frozen=True)
class ConfinedStep:
    """A step, with the files that it needs first and the steps that clean up if it is killed."""

    step: Step
    fresh: Sequence[Fresh] = ()
    cleanup: Sequence[Step] = ()


def _inherited(installed: Installed) -> dict[str, str]:
    target, names = installed.target, installed.profile.environment
    known = callers_variables(target)
    if names is None:
        settings = filter(is_setting, known)
        names = [*target.host.environment, *settings, *installed.profile.pass_variables]
    return {name: known[name] for name in names if name in known}


def _with_few_variables(wall: Wall, step: Step) -> Step:
    """Outside all layers, since a namespace's first process would show its own to the program."""
    launch, names = wall.mechanism.launch, wall.installed.profile.environment
    if names is None or not launch.prefix or launch.oci:
        return step
    launcher = f"{wall.installed.target.root}/{ENVIRONMENT_FILTER}"
    return replace(step, argv=[launcher, *names, *step.environment, "--", *step.argv])


def _bundle(installed: Installed, step: Step, slot: Slot) -> list[Fresh]:
    """What an OCI runtime reads in place of a command line."""
    host = installed.target.host
    owner = (host.uid, host.gid) if step.user < 0 else (step.user, step.user)
    maps_user = installed.mechanism.launch.oci == "spec-maps-user" and owner[0] != 0
    config = oci_config(
        step.argv,
        environment={**_inherited(installed), **step.environment},
        directory=step.directory,
        read=installed.readable(),
        write=installed.writable(slot),
        network=installed.profile.network,
        map_root_to=owner if maps_user else None,
        limits=callers_limits(installed.target),
        more_mounts=oci_mounts(installed.profile.layout, installed.readable()),
    )
    return [
        Fresh(f"{slot.state}/rootfs", user=step.user),
        Fresh(f"{slot.state}/config.json", config, step.user),
    ]


def _environment(wall: Wall, step: Step, slot: Slot) -> dict[str, str]:
    gives_evidence = any(word.startswith("cb-see=") for word in step.argv)
    environment = {**slot.environment, **step.environment}
    callers = callers_variables(wall.installed.target)
    for layer in reversed(wall.layers):
        mechanism, values = layer.mechanism, layer.values(slot, directory=step.directory)
        variables = mechanism.launch.env | (mechanism.proof.env if gives_evidence else {})
        for name, text in variables.items():
            name, text = fill(name, values), fill(text, values)
            # A list, to which the user and each layer may add.
            if name in LISTS and (earlier := environment.get(name, callers.get(name))):
                text = f"{text}:{earlier}"
            environment[name] = text
    return environment


def confine(wall: Wall, step: Step, slot: Slot, *, is_ours: bool = False) -> ConfinedStep:
    """A program of ours may also make the calls with which it reports."""
    layout = wall.installed.profile.layout
    calls = {"calls": layout.harness_calls} if layout and is_ours else {}
    step = replace(step, directory=slot.scratch if step.directory == "." else step.directory)
    step = replace(step, environment=_environment(wall, step, slot))
    fresh = [Fresh(slot.state, user=step.user)] if wall.mechanism.changes_launch else []
    cleanup = []
    for layer in reversed(wall.layers):
        launch = layer.mechanism.launch
        values = {
            **layer.values(slot, directory=step.directory, **calls),
            "variables": list({**_inherited(layer), **step.environment}),
        }
        argv = expand(launch.prefix, values)
        if launch.oci:
            fresh += _bundle(layer, step, slot)
        else:
            argv += step.argv
        step = replace(step, argv=argv)
        if launch.cleanup:
            cleanup.append(Step(expand(launch.cleanup, values), mode=Mode.CLEANUP, user=step.user))
    return ConfinedStep(_with_few_variables(wall, step), fresh, cleanup)


def compose(
    steps: Sequence[ConfinedStep],
    slot: Slot,
    name: str,
    timeout: float,
    *,
    fresh: Sequence[Fresh] = (),
    track_memory: bool = False,
) -> Trial:
    """A trial that starts with an empty scratch directory."""
    owner = max(each.step.user for each in steps)
    files = [file for each in steps for file in each.fresh]
    cleanup = [step for each in steps for step in each.cleanup]
    return Trial(
        [*(each.step for each in steps), *cleanup],
        [Fresh(slot.scratch, user=owner), *files, *fresh],
        timeout=timeout,
        track_memory=track_memory,
        name=name,
    )


def proof_arguments(wall: Wall, slot: Slot) -> list[str]:
    """Tells the harness what to look at, so that the mechanism is proven where the work is."""
    values = wall.installed.values(slot)
    return [f"cb-see={fill(sight.what, values)}" for sight in wall.mechanism.proof.see]


def confine_roles(
    wall: Wall,
    workload: Workload,
    params: Params,
    slot: Slot,
    extra: Sequence[str] = (),
    *,
    user: int = -1,
    placeholders: Mapping[str, str] | None = None,
) -> list[ConfinedStep]:
    """The workload's programs in order, each with the parameters as NAME=VALUE arguments."""
    cores = wall.installed.target.cores(workload.placement_for(params))
    if len(cores) == 1 and slot.core is not None:
        cores = [slot.core]
    shared = [f"{name}={value}" for name, value in params.items()] + list(extra)
    if cores:
        shared.append(f"cb-cores={','.join(map(str, cores))}")
    steps = []
    for index, (name, role) in enumerate(workload.roles_for(params).items()):
        around = wall if role.inside else wall.unconfined
        values = around.installed.values(slot, **(placeholders or {}))
        program = program_path(around.installed, workload, name)
        argv = [program, *expand(role.args, values), *shared, *proof_arguments(around, slot)]
        mode = Mode.SERVE if role.mode == "serve" else Mode.RUN
        step = Step(argv, cores=cores, mode=mode, user=user if role.inside else -1)
        steps.append(confine(around, step, replace(slot, step=index), is_ours=True))
    return steps
