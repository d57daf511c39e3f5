"""A study over SSH, with and without 150 ms of delay each way, through a real sshd on loopback."""

import asyncio
import os
import sys
import tempfile
import time
from pathlib import Path
from threading import Thread

from common import compartbench, show

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from targets.loopback import Sshd, free_port

DELAY = 0.150
SECONDS = 30
STUDY = ("-m", "native,seccomp,landlock", "-e", "startup,call,cpu,memory,pipe")


async def carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, delay: float) -> None:
    """Holds each chunk back, but not those behind it, as a long cable does."""
    loop = asyncio.get_running_loop()
    while chunk := await reader.read(1 << 16):
        loop.call_later(delay, writer.write, chunk)
    await asyncio.sleep(delay + 0.01)
    writer.close()


def relay(to: int, delay: float) -> int:
    async def join(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", to)
        ways = carry(reader, far_writer, delay), carry(far_reader, writer, delay)
        await asyncio.gather(*ways, return_exceptions=True)

    port, loop = free_port(), asyncio.new_event_loop()
    loop.run_until_complete(asyncio.start_server(join, "127.0.0.1", port))
    Thread(target=loop.run_forever, daemon=True).start()
    return port


def seconds_for(board: Sshd, rounds: int, delay: float) -> float:
    os.environ["COMPARTBENCH_SSH_CONFIG"] = str(board.config(relay(board.port, delay)))
    with tempfile.TemporaryDirectory() as out:
        began = time.monotonic()
        compartbench("run", *STUDY, "--target", "ssh://board", "--rounds", rounds, "--out", out)
        return time.monotonic() - began


def main() -> None:
    with Sshd() as board:
        few, more = (seconds_for(board, rounds, 0) for rounds in (2, 10))
        rounds = max(10, 10 + round((SECONDS - more) * 8 / max(more - few, 1)))
        near, far = (seconds_for(board, rounds, delay) for delay in (0, DELAY))
    measured = f"{far / near:.2f} times as long ({far:.1f} s against {near:.1f} s, {rounds} rounds)"
    show("a study with 150 ms of delay each way", measured, "at most 1.3", far <= 1.3 * near)


if __name__ == "__main__":
    main()
