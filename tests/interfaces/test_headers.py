import signal
import threading

import pytest
from clang import cindex

from compartbench.interfaces.headers import read_headers


def test_ctrl_c_inside_a_callback_of_libclang_is_not_lost(tmp_path, monkeypatch):
    (header := tmp_path / "one.h").write_text("int only(void);\n")
    pending = [signal.SIGUSR2]

    def differs(one, other):
        if pending:
            signal.pthread_kill(threading.main_thread().ident, pending.pop())
        return True

    # The callback that collects a cursor's children compares each with the null cursor.
    monkeypatch.setattr(cindex.Cursor, "__ne__", differs)
    earlier = signal.signal(signal.SIGUSR2, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            read_headers([header], [], ["only"])
    finally:
        signal.signal(signal.SIGUSR2, earlier)
