"""Steady load from clients that write down what they sent and what was acknowledged."""

import http.client
import itertools
import json
import random
import threading
import time
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

EXPERIMENT = "checkout"


@dataclass
class Ledger:
    asked: set = field(default_factory=set)
    """Every unit that was sent."""
    variants: dict = field(default_factory=lambda: defaultdict(set))
    """Unit to the variants that it was told it is enrolled in."""
    answered_degraded: set = field(default_factory=set)
    unanswered: set = field(default_factory=set)
    events: dict = field(default_factory=dict)
    """Serial number, which is also the event's value, to the user that it was sent for."""
    acknowledged_events: set = field(default_factory=set)
    links: dict = field(default_factory=dict)
    """Anonymous id to user, once acknowledged."""
    wrong_replies: list = field(default_factory=list)
    replies: Counter = field(default_factory=Counter)
    allocation_times: list = field(default_factory=list)
    """(when, seconds) for each single allocation that was answered."""


class Load:
    """Each client picks a server at random for each request, so units cross processes."""

    def __init__(self, ports, key, *, seed, rate, clients=8):
        self.ledger = Ledger()
        self._ports, self._key, self._pause = ports, key, clients / rate
        self._serials = itertools.count(1)
        self._recent = deque(["first"], maxlen=3)
        self._enrolled = []
        self._anonymous = {}
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        # Events can wait seconds for the database; allocations must keep coming meanwhile.
        roles = itertools.cycle([self._allocating, self._recording])
        self._threads = [
            threading.Thread(target=self._run, args=[next(roles), f"{seed}:{number}"], daemon=True)
            for number in range(clients)
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def _run(self, role, seed):
        chance, connections = random.Random(seed), {}

        def post(path, body):
            return self._post(connections, chance.choice(self._ports), path, body)

        try:
            while not self._stopping.wait(chance.expovariate(1 / self._pause)):
                role(chance, post)
        except Exception as error:
            self.ledger.wrong_replies.append(f"a client failed: {error!r}")
        for connection in connections.values():
            connection.close()

    def _post(self, connections, port, path, body):
        """The reply if the request was acknowledged."""
        connection = connections.setdefault(port, http.client.HTTPConnection("127.0.0.1", port, 60))
        headers = {"Authorization": f"Bearer {self._key}"}
        try:
            connection.request("POST", f"/api/v1/{path}", json.dumps(body).encode(), headers)
            response = connection.getresponse()
            text = response.read()
        except OSError, http.client.HTTPException:
            connection.close()
            self._count("no reply")
            return None
        self._count(response.status)
        if response.status == 200:
            return json.loads(text)
        may_refuse = not path.startswith("allocate") and response.getheader("Retry-After")
        if not (response.status == 503 and may_refuse):
            self.ledger.wrong_replies.append(f"{path}: {response.status} {text}")
        return None

    def _count(self, what):
        with self._lock:
            self.ledger.replies[what] += 1

    def _allocating(self, chance, post):
        def visit():
            draw = chance.random()
            if draw < 0.2 and self._enrolled:
                unit = chance.choice(self._enrolled)
            elif draw < 0.4:
                unit = self._recent[-1]  # Races the request that is enrolling it.
            else:
                self._recent.append(unit := f"unit-{next(self._serials)}")
            self.ledger.asked.add(unit)
            return {"experiment": EXPERIMENT, "unit": unit}

        visits = [visit() for _ in range(10 if chance.random() < 0.1 else 1)]
        if len(visits) > 1:
            reply = post("allocate/batch", {"requests": visits})
            answers = reply and reply["results"]
        else:
            started = time.monotonic()
            reply = post("allocate", visits[0])
            answers = reply and [reply]
            if reply:
                self.ledger.allocation_times.append((started, time.monotonic() - started))
        units = [each["unit"] for each in visits]
        if not answers:
            self.ledger.unanswered.update(units)
            return
        for unit, answer in zip(units, answers, strict=True):
            if answer["enrolled"]:
                with self._lock:
                    if unit not in self.ledger.variants:
                        self._enrolled.append(unit)
                    self.ledger.variants[unit].add(answer["variant"])
            elif (answer["reason"], answer["variant"]) == ("degraded", "control"):
                self.ledger.answered_degraded.add(unit)
                self._count("degraded")
            else:
                self.ledger.wrong_replies.append(f"{unit}: {answer}")

    def _recording(self, chance, post):
        if not self._enrolled:
            return
        user, serial, draw = chance.choice(self._enrolled), next(self._serials), chance.random()
        if draw < 0.1:
            anonymous = f"cookie-{serial}"
            if post("identify", {"unit": user, "anonymous": anonymous}) == {"linked": True}:
                self.ledger.links[anonymous], self._anonymous[user] = user, anonymous
            return
        event = {"unit": self._anonymous.get(user, user), "event": "purchase", "value": serial}
        self.ledger.events[serial] = user
        # An event with an id is sent again, also after an acknowledgement; one without never is.
        attempts = 1
        if draw < 0.7:
            event["id"], attempts = f"order-{serial}", 3
        for _ in range(attempts):
            if receipt := post("events", {"events": [event]}):
                if receipt["accepted"] + receipt["duplicates"] != 1:
                    self.ledger.wrong_replies.append(f"{event}: {receipt}")
                self.ledger.acknowledged_events.add(serial)
                if chance.random() < 0.8:
                    break
