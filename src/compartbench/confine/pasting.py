"""A wall's launch, for a person to put in front of a command."""

import shlex

from compartbench.confine.wall import Wall
from compartbench.mechanisms.template import expand


def standalone_prefix(wall: Wall, directory: str) -> str:
    """Empty if the wall needs a file of the workspace, which is gone after the run."""
    installed, words = wall.installed, list[str]()
    launch, profile = wall.mechanism.launch, installed.profile
    if launch.env or launch.oci or wall.mechanism.rebuilds or profile.environment is not None:
        return ""
    for layer in wall.layers:
        values = dict(layer.values(directory=directory))
        for key, paths in (
            ("read", layer.readable()),
            ("write", layer.writable(layer.target.slot)),
        ):
            values[key] = [path for path in paths if not path.startswith(layer.target.root)]
        words += expand(layer.mechanism.launch.prefix, values)
    line = shlex.join(words)
    return "" if installed.target.root.rpartition("/")[2] in line else line
