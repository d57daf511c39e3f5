"""Says which secrets a confined command could still read."""

from collections.abc import Iterator, Sequence

from compartbench.access.model import Profile
from compartbench.access.secrets import secrets_in_reach
from compartbench.confine.wall import Wall
from compartbench.measure.same_work.remedies import listed
from compartbench.results.model import Caution
from compartbench.study.model import Study


def secrets_caution(study: Study, profile: Profile, walls: Sequence[Wall]) -> Iterator[Caution]:
    launching = [wall for wall in walls if wall.mechanism.launch.prefix and not wall.control]
    if not study.command or not launching or launching[0].installed.target.is_remote:
        return
    files, variables = secrets_in_reach(profile)
    if profile.environment is None and all(wall.mechanism.launch.oci for wall in launching):
        variables = [name for name in variables if name in profile.pass_variables]
    names = [path.removeprefix(f"{study.directory}/") for path in files]
    found = [f"the files {listed(names, 5)}"] if names else []
    found += [f"the environment variables {listed(variables, 5)}"] if variables else []
    if found:
        message = (
            f"The access profile leaves in reach what is named like a secret: {'; '.join(found)}."
        )
        if profile.working_folder:
            message += " For a profile with only what the command uses: compartbench learn."
        yield Caution(code="secrets-in-reach", message=message)
