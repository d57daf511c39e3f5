"""Goes on with a run after its link dropped or its target crashed."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from compartbench.errors import CompartbenchError, MeasurementError
from compartbench.measure.progress import Progress
from compartbench.results.folder import (
    MANIFEST,
    RunWriter,
    read_lines,
    read_manifest,
    read_rounds,
    resume_command,
)
from compartbench.results.model import Caution, Manifest, Stored
from compartbench.targets.base import Target, TargetLostError
from compartbench.targets.workspace import remove_workspace

LOSSES = "losses.jsonl"
MOST_LOSSES_WITHOUT_PROGRESS = 5
_CRASHED, _DROPPED = "target-crashed", "link-dropped"


class Loss(Stored):
    """One time that the target went away."""

    time: str
    boot: str
    running: str = ""
    workspace: str = ""


def _crashes(losses: Sequence[Loss], boot_now: str) -> list[Loss]:
    """Those after which the target came back from a restart."""
    boots_after = [*(loss.boot for loss in losses[1:]), boot_now]
    return [loss for loss, after in zip(losses, boots_after, strict=False) if loss.boot != after]


def _cautions(losses: Sequence[Loss], target: Target) -> list[Caution]:
    crashes, cautions = _crashes(losses, target.boot), []
    for crash in crashes:
        message = f"The target went down and restarted ({crash.time})"
        if crash.running:
            fate = "not " if crash.running in target.crashed_trials else ""
            message += f" while it ran {crash.running}, which was {fate}tried again"
        cautions.append(Caution(code=_CRASHED, message=f"{message}."))
    if drops := len(losses) - len(crashes):
        times = "once" if drops == 1 else f"{drops} times"
        message = f"The link dropped {times}. Rounds that were cut short were run again whole."
        cautions.append(Caution(code=_DROPPED, message=message))
    return cautions


def _reconnect(target: Target, writer: RunWriter) -> None:
    try:
        target.reconnect()
    except TargetLostError as error:
        again = resume_command(writer.folder)
        advice = f"Finished rounds are safe. When it is back, go on with: {again}"
        raise MeasurementError(f"{error}\n{advice}" if again else str(error)) from None


def run_with_reconnects(
    target: Target,
    writer: RunWriter,
    progress: Progress,
    work: Callable[[Manifest | None], Manifest],
    retry_crashed: bool,
) -> Manifest:
    """Calls `work`, with what is stored so far, until it gets through."""
    folder = writer.folder
    losses = list(read_lines(folder / LOSSES, Loss))
    rounds_at_loss: list[int] = []
    while True:
        if not retry_crashed:
            culprits = (crash.running for crash in _crashes(losses, target.boot))
            target.crashed_trials = frozenset(filter(None, culprits))
        # What still runs there would disturb the next rounds.
        for root in {loss.workspace for loss in losses}:
            remove_workspace(target, root)
        try:
            manifest = work(read_manifest(folder) if (folder / MANIFEST).exists() else None)
            break
        except CompartbenchError as error:
            if not target.is_lost():
                raise
            running = error.running if isinstance(error, TargetLostError) else ""
            cause = str(error)
        now = datetime.now(UTC).isoformat(timespec="seconds")
        losses.append(Loss(time=now, boot=target.boot, running=running, workspace=target.last_root))
        writer.append(LOSSES, losses[-1])
        during = f" during {running}" if running else ""
        rounds_at_loss.append(sum(1 for _ in read_rounds(folder)))
        if rounds_at_loss.count(rounds_at_loss[-1]) > MOST_LOSSES_WITHOUT_PROGRESS:
            raise MeasurementError(f"{target.address} keeps going away{during}: {cause}")
        progress.stage(f"Lost {target.address}{during}; waiting for it to come back")
        _reconnect(target, writer)
    if losses:
        others = [each for each in manifest.warnings if each.code not in (_CRASHED, _DROPPED)]
        manifest.warnings = others + _cautions(losses, target)
        writer.write_manifest(manifest)
    return manifest
