"""What we know about the machine behind a target."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from compartbench.definitions import read_toml
from compartbench.results.model import Caution, Fact
from compartbench.targets.workspace import Workspace

_IDENTITY = ("Host name", "System", "Kernel", "Architecture", "Processor", "Cores", "Compiler")
_PASSED_ON = ("PATH", "HOME", "LANG")
# What any dynamically linked program needs. /etc as a whole would grant root's secrets.
SYSTEM_PATHS = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib64", "/libexec"),
    *("/etc/ld.so.cache", "/etc/alternatives"),
    *("/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/hosts", "/etc/resolv.conf"),
    *("/etc/localtime", "/etc/ssl/certs", "/etc/ssl/openssl.cnf"),
)


@dataclass(frozen=True)
class Host:
    system: str
    arch: str
    cores: list[int]
    uid: int
    gid: int
    node: str = ""
    environment: dict[str, str] = field(default_factory=dict)
    system_paths: list[str] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)

    @property
    def identity(self) -> dict[str, str]:
        """What must be the same for samples to belong to one run."""
        known = {fact.name: fact.value for fact in self.facts if fact.name in _IDENTITY}
        return known | {"User id": str(self.uid), "Usable cores": ",".join(map(str, self.cores))}

    @property
    def all_cores(self) -> int:
        """Also those that we may not use."""
        counts = [int(f.value) for f in self.facts if f.name == "Cores" and f.value.isdecimal()]
        return max(*counts, len(self.cores), 1)

    @property
    def has_cheri(self) -> bool:
        return any(fact.name == "Capability size (bytes)" for fact in self.facts)

    @property
    def keeps_peak_memory(self) -> bool:
        """FreeBSD raises ru_maxrss only when a tick of its statistics clock finds the process."""
        return self.system != "FreeBSD"

    @property
    def unprotected_flags(self) -> list[str]:
        """CheriBSD's compiler protects memory unless told not to, which no control run may do."""
        if not self.has_cheri:
            return []
        native = next((fact.value for fact in self.facts if fact.name == "Native ABI"), "")
        hybrid = {"aarch64c": ["-mabi=aapcs"], "riscv64c": ["-mabi=lp64d"]}.get(native, [])
        # Some versions of its `cc` also zero local variables.
        return [*hybrid, "-ftrivial-auto-var-init=uninitialized"]

    def concerns(self) -> list[Caution]:
        """What spoils measurements or probes here, each with its remedy."""
        values = {fact.name: fact.value for fact in self.facts}
        found = []
        if options := values.get("Kernel debugging"):
            message = (
                f"This is a debugging kernel ({options}), which slows every system call and page "
                'fault. Boot a -NODEBUG kernel: put kernel="kernel.GENERIC-MORELLO-PURECAP-NODEBUG"'
                ", or another from /boot, in /boot/loader.conf."
            )
            found.append(Caution(code="debugging-kernel", message=message))
        if values.get("AppArmor limits user namespaces") and self.uid != 0:
            message = (
                "AppArmor keeps user namespaces from ordinary users, and most sandboxes need them. "
                "Give the sandbox's program an AppArmor profile that grants `userns`, or run as "
                "root, or set kernel.apparmor_restrict_unprivileged_userns to 0 with sysctl."
            )
            found.append(Caution(code="no-user-namespaces", message=message))
        if values.get("procfs") == "not mounted":
            message = (
                "procfs is not mounted, and the probe memory-visibility reads through it. "
                "As root: mount -t procfs proc /proc"
            )
            found.append(Caution(code="no-procfs", message=message))
        return found


def fact_commands(system: str, **more: str) -> dict[str, str]:
    tables = read_toml(Path(__file__).with_name("facts.toml"))
    return {**tables["any"], **more, **tables.get(system, {})}


def facts_from(commands: Mapping[str, str], answers: Iterable[str]) -> list[Fact]:
    return [
        Fact(name=name, value=", ".join(answer.strip().splitlines()), command=command)
        for (name, command), answer in zip(commands.items(), answers, strict=True)
        if answer.strip()
    ]


def survey(workspace: Workspace, compiler: str) -> Host:
    version = f"{compiler} --version | head -n 1"
    given, more = list(workspace.target.facts), {}
    if workspace.builder is workspace:
        more["Compiler"] = version
    else:
        said = workspace.builder.run_scripts([version])[0].stdout.strip()
        given.append(Fact(name="Compiler", value=f"{said}, on the controller", command=version))
    basics = [
        "uname -s",
        "./supervisor --cores",
        "id -u; id -g",
        f'for path in {" ".join(SYSTEM_PATHS)}; do [ -e "$path" ] && echo "$path"; done',
        *(f'printf %s "${name}"' for name in _PASSED_ON),
    ]
    answers = [result.stdout.strip() for result in workspace.run_scripts(basics)]
    system, cores, ids, paths, *variables = answers
    asked = fact_commands(system, **more)
    facts = facts_from(asked, (r.stdout for r in workspace.run_scripts(list(asked.values()))))
    facts = list({fact.name: fact for fact in (*facts, *given)}.values())
    values = {fact.name: fact.value for fact in facts}
    uid, gid = map(int, ids.split())
    return Host(
        system=system,
        arch=values["Architecture"],
        cores=[int(core) for core in cores.split()],
        uid=uid,
        gid=gid,
        node=values.get("Host name", ""),
        environment={name: text for name, text in zip(_PASSED_ON, variables, strict=True) if text},
        system_paths=paths.split(),
        facts=facts,
    )
