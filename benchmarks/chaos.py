"""Workers crawl while their servers are killed and frozen, and their snapshots are damaged.

The log must match what the workers were told.
"""

import argparse
import gzip
import json
import random
import secrets
import signal
import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import httpx
import psycopg
from sqlalchemy import create_engine, delete, func, select, update

from service.storage.schema import snapshot_parts
from tests.servers import Postgres, Server, wait_until

WORKERS = 16
LEASE_SECONDS = 3
STEP = 40
"""The budget rises by this much before each fault, so the workers are always running into it."""
EAGER = "from service.snapshots import keeper; keeper.BUSY_WORK = keeper.WORTH = 1e-6; keeper.DUTY = 0.5"
"""These servers write snapshots half of the time, so that many kills land in the middle of one."""


def observation(node):
    """An endless graph, whose targets mostly link to targets."""
    number = int(node)
    links = [number + 3, number + 6, 2 * number + 1, number * 7919 % 1_000_003]
    return {"node": node, "target": number % 3 == 0, "neighbors": links}


class Campaign:
    """One session, with workers that send each try of a call to any replica."""

    def __init__(self, replicas):
        self.replicas, self.budget = replicas, STEP
        self.picks, self.results, self.faults = [], [], Counter()
        self._retried, self._dropped, self._late_picks = [], [], []
        self._http = httpx.Client(timeout=10, trust_env=False, verify=False)
        self._stop = threading.Event()
        settings = {"budget": STEP, "seeds": list(range(STEP)), "lease_seconds": LEASE_SECONDS}
        self.path = "/v1/sessions/" + self.call("POST", "/v1/sessions", settings)["id"]

    @contextmanager
    def running(self):
        with closing(self._http), ThreadPoolExecutor(WORKERS) as pool:
            self._workers = [pool.submit(self._work, random.Random(seed)) for seed in range(WORKERS)]
            try:
                yield self
            finally:
                self._stop.set()
            for worker in self._workers:
                worker.result()

    def call(self, method, path, body, drop=False):
        """Repeat until answered. With `drop`, the first answer counts as lost, and the next must equal it."""
        headers, deadline, lost = {"Idempotency-Key": secrets.token_hex(16)}, time.monotonic() + 180, None
        while time.monotonic() < deadline:
            try:
                response = self._http.request(
                    method, random.choice(self.replicas).url + path, json=body, headers=headers
                )
            except httpx.TransportError as error:
                if isinstance(error, httpx.TimeoutException) and path.endswith("/next"):
                    self._late_picks.append(body["count"])
                response = None
            if response is None or response.status_code == 503:
                self._retried.append(path)
                time.sleep(0.2)
                continue
            assert response.is_success, response.text
            if lost or not drop:
                if lost and json.loads(lost).get("picks") != []:  # The answer to an empty poll is not stored.
                    assert lost == response.content, "a repeat was answered differently"
                return response.json()
            lost = response.content
            self._dropped.append(path)
        raise TimeoutError("no replica answered")

    def get_busy(self, reports=None):
        """Raise the budget, and return while the workers are in the middle of spending it."""
        goal = len(self.results) + (reports or random.randint(3, STEP - 10))
        self.budget = max(self.budget, len(self.results) + STEP)
        self.call("PATCH", self.path, {"budget": self.budget})
        deadline = time.monotonic() + 180
        while len(self.results) < goal:
            assert time.monotonic() < deadline, "the workers are stuck"
            for worker in filter(lambda worker: worker.done(), self._workers):
                worker.result()
            time.sleep(0.001)

    def kill(self, replica):
        with replica.http() as http:
            wait_until(lambda: http.get(self.path).is_success)  # It has the session, and so will be writing.
        self.get_busy()
        replica.kill()
        if self.faults["kills"] % 3 == 1:
            self.damage_snapshot(replica.database)
        replica.start()
        self.faults["kills"] += 1

    def damage_snapshot(self, url):
        """Cut one of its rows short, or delete it."""
        engine = create_engine(url.partition("?")[0].replace("postgresql:", "postgresql+psycopg:"))
        with engine.begin() as connection:
            if names := connection.scalars(select(snapshot_parts.c.digest)).all():
                row = snapshot_parts.c.digest == random.choice(names)
                cut = update(snapshot_parts).values(content=func.substr(snapshot_parts.c.content, 1, 40))
                connection.execute(random.choice([cut, delete(snapshot_parts)]).where(row))
                self.faults["damaged snapshots"] += 1
        engine.dispose()

    def crash(self, postgres):
        self.get_busy()
        postgres.crash()
        postgres.start()
        self.faults["database crashes"] += 1

    def freeze(self, replica):
        """Stop a replica while it holds the session's lock, until the other has gone on without it."""
        holding = (
            "SELECT FROM pg_stat_activity WHERE datname = current_database() AND backend_xid IS NOT NULL "
            "AND state_change < now() - interval '0.25 s' AND application_name = %s"
        )
        with psycopg.connect(replica.database.partition("?")[0], autocommit=True) as monitor:
            caught = False
            while not caught:
                self.get_busy()
                replica.process.send_signal(signal.SIGSTOP)
                try:
                    time.sleep(0.3)
                    if caught := monitor.execute(holding, [replica.database.rpartition("=")[2]]).rowcount > 0:
                        self.get_busy(reports=10)
                finally:
                    replica.process.send_signal(signal.SIGCONT)
        self.faults["freezes"] += 1

    def audit(self):
        """Check the promises, by rules written here and not by the engine's. Gives the run's counts."""
        with self.replicas[0].http() as http:
            lines = gzip.decompress(http.get(f"{self.path}/export?format=archive").content).splitlines()
        logged_picks, logged_reports = _audit_log(map(json.loads, lines[1:]))

        recorded = [result["node"] for result in self.results if result["status"] == "recorded"]
        assert {result["status"] for result in self.results} <= {"recorded", "duplicate"}
        assert len(set(recorded)) == len(recorded), "a report was counted twice"
        assert sorted(recorded) == sorted(logged_reports), "the log differs from what was acknowledged"
        assert {result["node"] for result in self.results} == set(recorded), "a report was lost"
        received = Counter(pick["node"] for pick in self.picks)
        assert received <= Counter(logged_picks), "a lease was lost"
        # A frozen replica can wake up to a poll whose repeat has meanwhile found nothing elsewhere.
        assert len(logged_picks) - received.total() <= sum(self._late_picks), "a lease went to nobody"

        expiries = defaultdict(list)
        for pick in self.picks:
            expiries[pick["node"]].append(datetime.fromisoformat(pick["expires_at"]).timestamp())
        gaps = [later - earlier for times in expiries.values() for earlier, later in pairwise(sorted(times))]
        assert min(gaps, default=LEASE_SECONDS) > LEASE_SECONDS - 0.001, "two workers held one node"

        for replica in self.replicas:
            with replica.http() as http:
                wait_until(lambda: http.get("/readyz").is_success)
                info = http.get(self.path).json()
            assert (info["spent"], info["found"]) == (
                len(recorded),
                sum(int(node) % 3 == 0 for node in recorded),
            )
        counts = {"reports": len(recorded), "leased again": len(gaps), "repeated calls": len(self._retried)}
        return {**self.faults, "dropped answers": len(self._dropped), **counts}

    def _work(self, chance):
        while not self._stop.is_set():
            wanted = {"count": chance.randint(1, 3)}
            picks = self.call("POST", f"{self.path}/next", wanted, chance.random() < 0.05)["picks"]
            self.picks += picks
            if not picks:
                time.sleep(chance.uniform(0.05, 0.3))
            for pick in picks:
                if chance.random() > 0.03:  # Otherwise the worker forgets the pick, and its lease runs out.
                    report = {"observations": [observation(pick["node"])]}
                    receipt = self.call("POST", f"{self.path}/observations", report, chance.random() < 0.05)
                    self.results += receipt["results"]


def _audit_log(events):
    picks, reports, live, budget = [], [], {}, None
    for event in events:
        live = {node: until for node, until in live.items() if until > event["at"]}
        budget = (event.get("settings") or event.get("update") or {}).get("budget", budget)
        for choice in event.get("choices", ()):
            assert choice["node"] not in live, "a node was under two live leases"
            live[choice["node"]] = event["at"] + LEASE_SECONDS
            picks.append(choice["node"])
            assert len(reports) + len(live) <= budget, "a pick went past the budget"
        for seen in event.get("observations", ()):
            live.pop(seen["node"], None)
            reports.append(seen["node"])
    return picks, reports


def on_sqlite(file, kills):
    with Server(file, prelude=EAGER) as server:
        with Campaign([server]).running() as campaign:
            for _ in range(kills):
                campaign.kill(server)
            campaign.get_busy()
        return campaign.audit()


def on_postgres(postgres, kills, rounds, options=""):
    """Each round has its share of the kills, a crash of the database and a frozen replica."""
    database = f"{postgres.new_database()}?options={options}&application_name="
    with ExitStack() as stack:
        replicas = [stack.enter_context(Server(database + name, prelude=EAGER)) for name in ("one", "two")]
        with Campaign(replicas).running() as campaign:
            for number in range(rounds):
                for kill in range(kills // rounds):
                    campaign.kill(replicas[kill % 2])
                campaign.crash(postgres)
                campaign.freeze(replicas[number % 2])
            campaign.get_busy()
        return campaign.audit()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", choices=["sqlite", "postgresql"])
    parser.add_argument("--kills", type=int, default=200)
    arguments, started = parser.parse_args(), time.monotonic()
    if arguments.database == "sqlite":
        with tempfile.TemporaryDirectory() as folder:
            counts = on_sqlite(Path(folder, "harvest.db"), arguments.kills)
    else:
        with Postgres() as postgres:
            counts = on_postgres(postgres, arguments.kills, rounds=max(1, arguments.kills // 40))
    print(f"Every promise held for {time.monotonic() - started:.0f} s:", json.dumps(counts))


if __name__ == "__main__":
    main()
