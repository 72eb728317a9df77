"""Faults in random order under load, each followed by unattended recovery."""

import signal
import time
from dataclasses import dataclass
from pathlib import Path

from tests.faults.deployments import Embedded, Production, crashed, family, is_gone, signal_all
from tests.faults.ledger import Load
from tests.support.processes import wait_for


def _linger(chance):
    time.sleep(chance.uniform(0.3, 1.2))


def kill_server(deployment, chance):
    """Only the first process: its children must follow by themselves."""
    server = chance.choice(deployment.servers)
    pids = family(server.popen.pid)
    server.popen.kill()
    server.popen.wait()
    wait_for(lambda: all(map(is_gone, pids)))
    server.start()


def kill_jobs_process(deployment, chance):
    def jobs_processes():
        pids = [pid for server in deployment.servers for pid in family(server.popen.pid)[1:]]
        return [pid for pid in pids if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]

    signal_all(wait_for(jobs_processes), signal.SIGKILL)


def kill_worker_in_mid_job(deployment, chance):
    with deployment.worker_in_mid_job() as worker:
        worker.kill()
    worker.start()


def crash_postgresql(deployment, chance):
    with crashed(deployment.postgres):
        _linger(chance)


def freeze_database(deployment, chance):
    with deployment.frozen_database():
        _linger(chance)


def stop_and_wipe_redis(deployment, chance):
    with crashed(deployment.redis):
        _linger(chance)


def wipe_redis(deployment, chance):
    deployment.wipe_redis()


def deliver_tasks_twice(deployment, chance):
    deployment.deliver_twice(["tick", "tick", "tick", "tidy"])


def fill_disk(deployment, chance):
    with deployment.full_disk():
        _linger(chance)


def restart_everything(deployment, chance):
    for process in (*deployment.workers, *deployment.servers):
        process.stop()
        assert process.popen.returncode != -signal.SIGKILL, f"SIGTERM did not end {process.command}"
        process.start()
    if isinstance(deployment, Production):
        deployment.redis.stop()
        deployment.redis.start()
        deployment.postgres.stop(signal.SIGINT)
        deployment.postgres.start()


# How often each is drawn. Those that start Python again are the slow ones.
FAULTS = {
    Embedded: {
        kill_server: 5,
        kill_jobs_process: 2,
        freeze_database: 6,
        fill_disk: 6,
        restart_everything: 1,
    },
    Production: {
        kill_server: 4,
        kill_worker_in_mid_job: 4,
        crash_postgresql: 7,
        freeze_database: 7,
        stop_and_wipe_redis: 4,
        wipe_redis: 3,
        deliver_tasks_twice: 5,
        restart_everything: 1,
    },
}


@dataclass(frozen=True)
class Episode:
    """Times are on the monotonic clock."""

    fault: str
    began: float
    ended: float
    recovered: float


def draw_faults(kind, count, chance):
    """Every fault once, and the rest by weight."""
    weights = FAULTS[kind]
    rest = chance.choices(list(weights), list(weights.values()), k=max(0, count - len(weights)))
    return chance.sample([*weights, *rest], count)


def run_trial(deployment, faults, chance, *, rate, on_episode=lambda episode: None):
    """Returns the ledger once the results have caught up."""
    ports = [server.port for server in deployment.servers]
    with Load(ports, deployment.api.key, seed=chance.random(), rate=rate) as load:
        for fault in faults:
            # Faults must meet facts in flight.
            stored = len(load.ledger.acknowledged_events)
            wait_for(lambda stored=stored: len(load.ledger.acknowledged_events) > stored + 5)
            began = time.monotonic()
            fault(deployment, chance)
            ended = time.monotonic()
            deployment.wait_until_recovered()
            on_episode(Episode(fault.__name__, began, ended, time.monotonic()))
    deployment.wait_until_analysed()
    return load.ledger
