"""Runs two libraries at once, each on threads of its own and on threads that use both."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

first, second = ctypes.CDLL("./libfirst.so"), ctypes.CDLL("./libsecond.so")


def work(libraries):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(lambda: [[library.keep(i) for library in libraries] for i in range(1, 51)][-1]).result()


with ThreadPoolExecutor(4) as pool:
    print(list(pool.map(work, [[first], [second], [first, second], [second, first]])), second.divide(1, 0))
