"""What can happen to a run from outside, brought about at a chosen moment from inside it."""

import ctypes
import os
import resource
import signal
import sys
import time
from itertools import count
from pathlib import Path


def _on_writes(act):
    """Calls `act` just before each file of the store or the results is made, renamed or removed."""
    roots = (os.environ["MIQYAS_STORE"], "results/")

    def hook(event, args):
        writing = event in ("os.rename", "os.remove", "os.link") or (event == "open" and args[2] & os.O_CREAT)
        if writing and str(args[0]).startswith(roots):
            act(event, str(args[0]))

    sys.addaudithook(hook)


def _at_third_shard(act):
    """Two shards are finished, the third is written but not yet named, and every lock is held."""
    shards = count(1)
    _on_writes(
        lambda event, path: event == "os.rename" and "/states/" in path and next(shards) == 3 and act()
    )


def _die():
    os.kill(os.getpid(), signal.SIGKILL)


def count_writes():
    log = os.open("writes", os.O_CREAT | os.O_WRONLY)
    _on_writes(lambda *_: os.write(log, b"."))


def kill():
    writes = count(1)
    _on_writes(lambda *_: next(writes) == int(os.environ["MOMENT"]) and _die())


def crash_once():
    def crash():
        if not Path("crashed").exists():
            Path("crashed").touch()
            _die()

    _at_third_shard(crash)


def pause():
    """Until the test removes the file `paused`."""

    def wait():
        Path("paused").touch()
        while Path("paused").exists():
            time.sleep(0.02)

    _at_third_shard(wait)


def _fill_disk():
    sys.dont_write_bytecode = True
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))


def full_disk_in_extraction():
    _at_third_shard(_fill_disk)


def full_disk_in_results():
    _on_writes(lambda _, path: path.startswith("results/") and _fill_disk())


def obey_permissions():
    """Root gives up its capabilities, and with them its right to write anywhere."""
    if os.getuid() == 0:
        header, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(header, none) == 0


def no_network():
    """Attempts are listed in the file `network`, in case the caller swallows the error."""

    def hook(event, args):
        if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
            with Path("network").open("a") as log:
                print(event, args, file=log)
            raise RuntimeError("this run may not use the network")

    sys.addaudithook(hook)
