"""Kill the real broker again and again under eight writers, then look for every write.

    python3 dev.py soak [KILLS]

A save that is repeated changes nothing, so it is the messages that would show a doubled write.
A ninth client saves and erases, so that some kills come in the middle of an erasure.
"""

import os
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil

from recordar import NotFound, OutcomeUnknown, connect
from tests.support import end_processes_under, eventually, kill_broker, make_repository

WRITERS = 8
_PATIENCE_SECONDS = 300


def write(folder, name, acknowledged, done):
    with connect(folder, agent=name, timeout=_PATIENCE_SECONDS) as session:
        for number in count():
            if done.is_set():
                return
            text = f"{name}-{number}"
            with suppress(OutcomeUnknown):
                reply = (
                    session.send(text, to=session.id)
                    if number % 4 == 0
                    else session.remember(text, text)
                )
                acknowledged[text] = reply.seq
                if number % 40 == 0:
                    list(session.notices())
            done.wait(0.01)


def erase(folder, erased, done):
    with connect(folder, join=False, timeout=_PATIENCE_SECONDS) as client:
        for number in count():
            if done.wait(0.2):
                return
            key = f"doomed-{number}-key"
            with suppress(OutcomeUnknown, NotFound):
                client.remember(key, "Soon gone.")
                client.erase(key)
                erased.append(key)


def soak(folder, kills, report=lambda _: None):
    acknowledged, erased, done, chance = {}, [], threading.Event(), random.Random(1)
    with ThreadPoolExecutor(WRITERS + 1) as pool:
        clients = [pool.submit(write, folder, f"w{n}", acknowledged, done) for n in range(WRITERS)]
        clients.append(pool.submit(erase, folder, erased, done))
        try:
            for kill in range(1, kills + 1):
                # Now and then a broker lives long enough to be killed in a snapshot or a backup.
                goal = len(acknowledged) + chance.randint(WRITERS, 800 if kill % 8 == 0 else 60)
                eventually(
                    lambda goal=goal: len(acknowledged) >= goal or any(c.done() for c in clients),
                    _PATIENCE_SECONDS,
                )
                if any(client.done() for client in clients):
                    break
                with suppress(psutil.NoSuchProcess):
                    kill_broker(folder)
                report(f"kill {kill}: {len(acknowledged)} writes acknowledged")
        finally:
            done.set()
    for client in clients:
        client.result()
    return {"kills": kills, **audit(folder, acknowledged, erased)}


def audit(folder, acknowledged, erased):
    with connect(folder, join=False, timeout=_PATIENCE_SECONDS) as client:
        is_verified = client.verify().ok
        logged = [
            (event.fact.text if event.kind == "message_sent" else event.fact.entry.key, event.seq)
            for event in client.events(kinds="remembered,message_sent")
            if event.fact
        ]
        markers = len(list(client.events(kinds="erased")))
        client.stop_broker()
        store = Path(client.project.store)
    on_disk = b"".join(path.read_bytes() for path in store.rglob("*") if path.is_file())
    return {
        "acknowledged": len(acknowledged),
        "lost": len(acknowledged.items() - set(logged)),
        "doubled": sum(times > 1 for times in Counter(text for text, _ in logged).values()),
        "erasures": markers,
        "erased_but_found": sum(key.encode() in on_disk for key in erased),
        "verified": is_verified,
    }


def main(kills="200"):
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_DATA_HOME"] = scratch
        os.environ.pop("RECORDAR_STORE", None)
        try:
            outcome = soak(make_repository(Path(scratch, "shop")), int(kills), print)
        except Exception:
            print(Path(scratch, "shop/.git/recordar/broker.log").read_text()[-10_000:])
            raise
        finally:
            end_processes_under(scratch)
    print(outcome, f"in {time.monotonic() - started:.0f} s")
    faults = outcome["lost"] + outcome["doubled"] + outcome["erased_but_found"]
    return int(bool(faults) or not outcome["verified"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
