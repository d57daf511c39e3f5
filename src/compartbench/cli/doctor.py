from compartbench.cli import _options as shared


def command(target: shared.Target = None, mechanisms: shared.Mechanisms = None) -> None:
    """Try each mechanism for real, and say how to get the missing ones."""
    from compartbench.mechanisms.model import MECHANISMS, load_mechanism
    from compartbench.report.document import Table, Toned
    from compartbench.report.terminal import console_for, print_table
    from compartbench.runner.doctor import diagnose
    from compartbench.study.model import Study

    names = ",".join(mechanisms).split(",") if mechanisms else MECHANISMS.built_in()
    found = diagnose(Study(target=target or "local"), [load_mechanism(name) for name in names])
    rows: list[list[str | Toned]] = [
        [info.name, Toned("no", "bad"), problem]
        if problem
        else [
            info.name,
            Toned("yes", "good"),
            "; ".join(filter(None, (info.version, *info.evidence))),
        ]
        for info, problem in found.mechanisms
    ]
    console = console_for()
    print_table(console, Table("", ["Host", ""], [[fact.name, fact.value] for fact in found.facts]))
    print_table(console, Table("", ["Mechanism", "Works", "Proof, or what is missing"], rows))
    for caution in found.cautions:
        console.print(f"warning ({caution.code}): {caution.message}", soft_wrap=True)
