"""Our own standard input, which a measured command does not get."""

import fcntl
import os
import termios

from compartbench.report.console import console_for, print_text
from compartbench.study.model import Study


def _has_waiting_data() -> bool:
    try:
        return not os.isatty(0) and any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
    except OSError:
        return False


def warn_of_ignored_input(study: Study) -> None:
    if study.command and not study.input and _has_waiting_data():
        message = "warning: standard input is not passed on to the command. Give it --input FILE."
        print_text(console_for(errors=True), message)
