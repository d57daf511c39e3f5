"""Lines that start the user's command as it was measured, and that run as they stand."""

import shlex
from collections.abc import Iterator

from compartbench.report.document import Block, Code, Paragraph
from compartbench.results.model import Manifest

# The options of `run` that shape a wall, and that `exec` takes too.
_WITH_A_VALUE = (
    *("--profile", "--allow-read", "--allow-write", "--allow-env", "--isolate"),
    *("--param", "--wrap", "--check", "--binary", "--build"),
)


def _wall_options(manifest: Manifest) -> list[str] | None:
    """None for a run from a study file or from Python, whose walls no options describe."""
    try:
        words = shlex.split(manifest.repeat.partition("\n#")[0])
    except ValueError:
        return None
    if "--" not in words or words[1:2] != ["run"] or not words[2].startswith("-"):
        return None
    words = words[: words.index("--")]
    return [
        word
        for before, word in zip(["", *words], words, strict=False)
        if word.partition("=")[0] in (*_WITH_A_VALUE, "--allow-network") or before in _WITH_A_VALUE
    ]


def launch_lines(manifest: Manifest) -> Iterator[Block]:
    command, options = manifest.study.get("command"), _wall_options(manifest)
    if not command or manifest.target != "local":
        return
    lines = []
    for info in (each for each in manifest.mechanisms[1:] if not each.is_control):
        if options is not None:
            words = ["compartbench", "exec", "-m", info.name, *options, "--", *command]
            lines.append(shlex.join(words))
        if info.prefix:
            lines.append(f"{info.prefix} {shlex.join(command)}")
    if lines:
        yield Paragraph("To run the command once in one of these, in the folder where it ran:")
        yield Code("\n".join(lines))
