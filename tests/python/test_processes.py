"""Threads, signals, fork, and the installed command."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import natterjack
import pytest

ROOT = Path(__file__).resolve().parents[2]
ENDLESS = "n(0). n(x + 1) :- n(x)."
WIDE = (
    "SELECT count(*) FROM generate_series(1, 100000) a(x), generate_series(1, 1000000) b(y) WHERE (x * y) % 1000003 = 1"
)

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.mark.parametrize("work", [ENDLESS, WIDE, "SELECT sleeps()"])
def test_ctrl_c_stops_the_engine(db, work):
    """The timer's thread can send the signal only if the GIL is free."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
    db.create_function("sleeps", lambda: time.sleep(60), [], int)
    threading.Timer(0.1, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt), db.transaction():
        db.execute(work)
    assert time.monotonic() - start < 10
    assert db.relations() == [] and not db.in_transaction


def test_another_thread_interrupts_and_cannot_close(db):
    db.interrupt()  # with nothing under way, this does nothing
    started = threading.Event()
    db.create_function("start", lambda: started.set() or 0, [], int)
    with ThreadPoolExecutor() as pool:
        work = pool.submit(db.execute, "n(@start()). n(x + 1) :- n(x).")
        assert started.wait(60)
        with pytest.raises(natterjack.ProgrammingError, match="under way"):
            db.close()
        db.interrupt()
        assert isinstance(work.exception(), natterjack.Interrupted)


def test_threads_see_whole_transactions(db):
    db.execute("CREATE TABLE account(id INTEGER PRIMARY KEY, money INTEGER); INSERT INTO account VALUES (0, 0), (1, 0)")
    db.create_function("same", lambda n: n, [int], int)

    def work(_):
        for _ in range(100):
            with db.transaction():
                assert db.execute("UPDATE account SET money = money + 1 WHERE id = 0").rowcount == 1
                db.execute("UPDATE account SET money = same(money - 1) WHERE id = 1")
            assert db.execute("SELECT sum(money) FROM account").fetchone() == (0,)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert sorted(db["account"]) == [(0, 400), (1, -400)]


def fork(child):
    pid = os.fork()
    if pid == 0:
        status = 1
        try:
            signal.alarm(60)
            child()
            status = 0
        finally:
            os._exit(status)
    return pid


def succeeds(pid):
    return os.waitpid(pid, 0)[1] == 0


def test_a_child_has_its_own_copy_and_threads(graph):
    graph["edge"].insert((i, i + 1) for i in range(0, 100_000, 2))
    time.sleep(0.1)  # so that the helper is asleep

    def child():
        graph["edge"].insert((-i, -i - 1) for i in range(2, 100_002, 2))
        assert len(graph["path"]) == 100_000 and len(os.listdir("/proc/self/task")) > 1
        graph.close()

    assert succeeds(fork(child))
    assert len(graph["path"]) == 50_000


def test_a_child_leaves_the_file_to_its_parent(tmp_path):
    db = natterjack.connect(tmp_path / "a.db")
    db.execute("CREATE TABLE t(a INTEGER); INSERT INTO t VALUES (1)")
    (waits, wakes), (has_started, starts) = os.pipe(), os.pipe()

    def child():
        os.write(starts, b".")
        os.read(waits, 1)
        with pytest.raises(natterjack.OperationalError, match="forked"):
            db["t"].add([3])
        assert list(db["t"]) == [(1,)]
        db.close()

    pid = fork(child)
    os.read(has_started, 1)
    db["t"].add([2])
    db.close()
    natterjack.connect(tmp_path / "a.db").close()
    os.write(wakes, b".")
    assert succeeds(pid)
    assert sorted(natterjack.connect(tmp_path / "a.db")["t"]) == [(1,), (2,)]


def test_a_child_refuses_what_another_thread_was_using(db):
    def child():
        with pytest.raises(natterjack.ProgrammingError, match="forked"):
            db.execute("SELECT 1")
        db.close()
        assert natterjack.connect().execute("SELECT 1").fetchall() == [(1,)]

    with ThreadPoolExecutor(1) as pool:
        pool.submit(db.begin).result()
        assert succeeds(fork(child))
        pool.submit(db.rollback).result()


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_print_what_their_comments_say(page, tmp_path):
    code = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S))
    expected = re.findall(r"# prints (.*)", code)
    printed = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True)
    assert expected and printed.stdout.splitlines() == expected


def test_the_command_is_the_real_one_and_the_wheel_holds_its_libraries():
    command = Path(sys.executable).parent / "natterjack"
    reach = ROOT / "examples" / "reach"
    assert subprocess.check_output([command, "--version"], text=True).startswith(
        f"natterjack {natterjack.__version__}\n"
    )
    assert b"needs" in subprocess.check_output([command, "-F", reach / "facts", "-D", "-", reach / "reach.dl"])
    for binary in (command, natterjack._engine.__file__):
        outside = set(
            re.findall(r"(\w+)\S* => (?!\S*natterjack\.libs)", subprocess.check_output(["ldd", binary], text=True))
        )
        assert "libc" in outside and outside <= {"libc", "libm", "libdl", "libpthread", "libz"}
