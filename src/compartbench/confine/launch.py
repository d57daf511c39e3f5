"""Turns programs, inside a mechanism or outside it, into a trial for the supervisor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from compartbench.building.programs import program_path
from compartbench.experiments.model import Workload
from compartbench.experiments.params import Params
from compartbench.mechanisms.oci import oci_config
from compartbench.mechanisms.template import expand, fill
from compartbench.study.site import Setup, Site
from compartbench.targets.trial import Fresh, Mode, Step, Trial


@dataclass(frozen=True)
class Launch:
    """A step, with the files that it needs first and the steps that clean up if it is killed."""

    step: Step
    fresh: Sequence[Fresh] = ()
    cleanup: Sequence[Step] = field(default_factory=list)


def confine(site: Site, setup: Setup, step: Step, slot: int = 0, suffix: str = "") -> Launch:
    """Runs `step` under a mechanism. Two confined steps of one trial need different slots."""
    launch = setup.mechanism.launch
    state = f"{site.root}/state/{slot}"
    directory = site.scratch if step.directory == "." else step.directory
    name = f"{site.root.rpartition('/')[2]}-{slot}{suffix}"
    values = site.values(setup, state=state, directory=directory, id=name)
    environment = {"TMPDIR": site.scratch, **step.environment}
    gives_evidence = any(word.startswith("cb-see=") for word in step.argv)
    variables = launch.env | (setup.mechanism.proof.env if gives_evidence else {})
    environment |= {fill(name, values): fill(text, values) for name, text in variables.items()}
    argv = expand(launch.prefix, values)
    fresh = [Fresh(state, user=step.user)] if setup.mechanism.changes_launch else []
    if launch.oci:
        owner = (site.host.uid, site.host.gid) if step.user < 0 else (step.user, step.user)
        config = oci_config(
            step.argv,
            environment=site.host.environment | environment,
            directory=directory,
            read=list(values["read"]),  # type: ignore[arg-type]
            write=list(values["write"]),  # type: ignore[arg-type]
            network=bool(values["network"]),
            map_root_to=owner if launch.oci == "spec-maps-user" and owner[0] else None,
        )
        fresh += [
            Fresh(f"{state}/rootfs", user=step.user),
            Fresh(f"{state}/config.json", config, step.user),
        ]
    else:
        argv += step.argv
    cleanup = expand(launch.cleanup, values)
    return Launch(
        replace(step, argv=argv, directory=directory, environment=environment),
        fresh,
        [Step(cleanup, mode=Mode.CLEANUP, user=step.user)] if cleanup else [],
    )


def compose(
    site: Site,
    launches: Sequence[Launch],
    name: str = "",
    *,
    fresh: Sequence[Fresh] = (),
    track_memory: bool = False,
    timeout: float | None = None,
) -> Trial:
    """A trial that starts with an empty scratch directory."""
    owner = max(launch.step.user for launch in launches)
    files = [each for launch in launches for each in launch.fresh]
    cleanup = [step for launch in launches for step in launch.cleanup]
    return Trial(
        [*(launch.step for launch in launches), *cleanup],
        [Fresh(site.scratch, user=owner), *files, *fresh],
        timeout=timeout or site.study.timeout,
        track_memory=track_memory,
        name=name,
    )


def proof_arguments(site: Site, setup: Setup) -> list[str]:
    """Tells the harness what to look at, so that the mechanism is proven where the work is."""
    values = site.values(setup)
    return [f"cb-see={fill(sight.what, values)}" for sight in setup.mechanism.proof.see]


def launch_roles(
    site: Site,
    setup: Setup,
    workload: Workload,
    params: Params,
    extra: Sequence[str] = (),
    *,
    user: int = -1,
    placeholders: Mapping[str, str] | None = None,
) -> list[Launch]:
    """The workload's programs in order, each with the parameters as NAME=VALUE arguments."""
    cores = site.cores(workload.placement_for(params))
    shared = [f"{name}={value}" for name, value in params.items()] + list(extra)
    if cores:
        shared.append(f"cb-cores={','.join(map(str, cores))}")
    launches = []
    for slot, (name, role) in enumerate(workload.roles_for(params).items()):
        host = setup if role.inside else site.unconfined
        values = site.values(host, **(placeholders or {}))
        program = f"{site.root}/{program_path(site, host, workload, name)}"
        argv = [program, *expand(role.args, values), *shared, *proof_arguments(site, host)]
        mode = Mode.SERVE if role.mode == "serve" else Mode.RUN
        step = Step(argv, cores=cores, mode=mode, user=user if role.inside else -1)
        launches.append(confine(site, host, step, slot))
    return launches
