def command() -> None:
    """Show the built-in mechanisms, experiments, probes and studies."""
    from compartbench.experiments.kinds import load_experiment
    from compartbench.experiments.model import EXPERIMENTS, Workload
    from compartbench.measure import instruments
    from compartbench.mechanisms.model import MECHANISMS, load_mechanism
    from compartbench.plugins import module_in, names_in
    from compartbench.probes.model import PROBES, load_probe
    from compartbench.report.document import Table
    from compartbench.report.terminal import console_for, print_table
    from compartbench.study.model import STUDIES, load_study

    def described(workload: Workload) -> str:
        params = [f"{name}={','.join(map(str, p.default))}" for name, p in workload.params.items()]
        return "\n".join(filter(None, (workload.description, " ".join(params))))

    package = instruments.__name__
    lists = {
        "Mechanisms": {n: load_mechanism(n).description for n in MECHANISMS.built_in()},
        "Experiments": {n: described(load_experiment(n)) for n in EXPERIMENTS.built_in()},
        "Probes": {n: described(load_probe(n)) for n in PROBES.built_in()},
        "Studies": {n: load_study(n).description for n in STUDIES.built_in()},
        "Instruments": {n: module_in(package, n, "").__doc__ or "" for n in names_in(package)},
    }
    for title, entries in lists.items():
        print_table(console_for(), Table("", [title, ""], list(entries.items())))
