"""Threads, signals, fork, pickling and exit."""

import multiprocessing
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_same, run_program

import braze


@braze.jit(threads=2)
def soften(x):
    return braze.softmax(x * 2)


def triple(x):
    return x * 3


def test_threads_share_a_function(random):
    function, arrays = braze.jit(lambda x, axis: x.sum(axis)), [random(n, 3) for n in range(1, 9)]
    with ThreadPoolExecutor(4) as pool:
        sums = list(pool.map(function, arrays * 20, [0, 1] * 80))
    assert_same(sums, [x.sum(i % 2) for i, x in enumerate(arrays * 20)])


def test_threads_that_wait_for_one_trace_all_get_its_exception(random):
    function, x = braze.jit(lambda x: [x + i for i in range(300)][300]), random(3)
    with ThreadPoolExecutor(4) as pool:
        futures = [pool.submit(function, x) for _ in range(8)]
    assert all(isinstance(future.exception(), IndexError) for future in futures)


@pytest.mark.parametrize("is_compiled", [False, True])
def test_the_gil_is_released(is_compiled, random):
    """Python never takes the GIL from this thread, so the other runs only if braze lets it."""
    gate, has_run, x = threading.Lock(), [], random(300, 300)

    def body(x):
        if not is_compiled:
            gate.release()
        return braze.tanh(x @ x)

    function, interval = braze.jit(body), sys.getswitchinterval()
    gate.acquire()
    other = threading.Thread(target=lambda: has_run.append(gate.acquire()))
    other.start()
    sys.setswitchinterval(1000)
    try:
        function(x)
        if is_compiled:
            gate.release()
            any(function(x) is None or has_run for _ in range(10_000))
        assert has_run
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_functions_and_collators_pickle(random):
    x = random(4)
    assert pickle.loads(pickle.dumps(soften)) is soften
    assert_same(pickle.loads(pickle.dumps(braze.jit(triple, math="fast")))(x), x * 3)
    collator = pickle.loads(pickle.dumps(braze.Collator(pad_value=7, multiple_of=3)))
    assert collator([np.array([1])]).values.tolist() == [[1, 7, 7]]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_call_and_compile(method, random):
    arrays = [random(512, 512), random(3, 5)]
    soften(arrays[0])
    with multiprocessing.get_context(method).Pool(2) as pool:
        results = pool.map_async(soften, arrays).get(60)
    assert_same(results, [soften(x) for x in arrays], ulps=0)


BUSY = """
import itertools, os, signal, threading, time
started = threading.Event()
def compile_for_ever():
    for n in itertools.count(2):
        def body(x):
            started.set()
            step = lambda s, i: (sum(braze.sin(s * k) for k in range(n % 9 + 1)), None)
            return braze.loop(step, x, 9)[0]
        braze.jit(body)(np.ones(n, "f"))
"""


@pytest.mark.parametrize("delay", [0, 0.002, 0.03, 0.2])
def test_exit_while_daemon_threads_trace_compile_and_run(delay):
    ending = f"""
for _ in range(3):
    threading.Thread(target=compile_for_ever, daemon=True).start()
started.wait()
time.sleep({delay})
print("done")
"""
    assert run_program(BUSY + ending) == "done"


def test_fork_while_other_threads_compile():
    ending = """
import warnings; warnings.simplefilter("ignore")
threading.Thread(target=compile_for_ever, daemon=True).start()
for n in range(8):
    time.sleep(0.013)
    if (child := os.fork()) == 0:
        os._exit(int(braze.jit(lambda x: x.sum())(np.ones(n))))
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), end="")
"""
    assert run_program(BUSY + ending) == "01234567"


def test_ctrl_c_interrupts_and_braze_still_works():
    ending = """
signal.signal(signal.SIGINT, signal.default_int_handler)
for delay in 0.001, 0.01, 0.05:
    try:
        threading.Timer(delay, os.kill, [os.getpid(), signal.SIGINT]).start()
        compile_for_ever()
    except KeyboardInterrupt:
        print(braze.jit(lambda x: x + 1)(np.int8(1)), end="")
"""
    assert run_program(BUSY + ending) == "222"
