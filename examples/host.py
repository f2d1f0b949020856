"""A small host: it publishes an answer and a request, applies the commands that come back, and enforces the grant.

It has no inbox, so it closes and reopens no escalation. docs/guides/wiring.md says how a host does that.

With Kafka on localhost:9092:

    pip install confluent-kafka
    precedent topics create --brokers localhost:9092
    precedent run --brokers localhost:9092 --trust topic-acl &
    precedent match --brokers localhost:9092 --builtin exact,within,refused &
    python examples/host.py --brokers localhost:9092
"""

import argparse
import json
import sqlite3
import uuid
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from confluent_kafka import Consumer, KafkaException, Producer

Json = dict[str, Any]

ANN = {"kind": "human", "userId": "ann"}
REPORTS = [{"resource": {"namespace": "files", "path": ["reports"]}, "actions": ["read"], "scope": "descendants"}]


@dataclass(frozen=True)
class Call:
    """One action that an agent is about to take, on one resource of `owner`."""

    tenant: str
    owner: Json
    agent: Json
    purpose: str
    action: str
    namespace: str
    path: list[str]


def covers(capability: Json, call: Call) -> bool:
    resource, path = capability["resource"], capability["resource"]["path"]
    return (
        resource["namespace"] == call.namespace
        and resource.get("owner", call.owner) == call.owner
        and path == (call.path[: len(path)] if capability["scope"] == "descendants" else call.path)
        and not {call.action, "*"}.isdisjoint(capability["actions"])
    )


def allows(grant: Json, uses: int, call: Call, now: datetime) -> bool:
    limits = grant["constraints"]
    return (
        (grant["namespaceId"], grant["issuer"], grant["subject"]) == (call.tenant, call.owner, call.agent)
        and ("purposes" not in limits or call.purpose in limits["purposes"])
        and ("notBefore" not in limits or now >= datetime.fromisoformat(limits["notBefore"]))
        and now < datetime.fromisoformat(limits["expiresAt"])
        and ("maxUses" not in limits or uses < limits["maxUses"])
        and any(covers(capability, call) for capability in grant["capabilities"])
    )


class GrantStore:
    """Applies each command once, however often it is delivered, and says which calls the grants allow."""

    def __init__(self, path: str) -> None:
        self.db = sqlite3.connect(path)
        self.db.execute("CREATE TABLE IF NOT EXISTS applied (command_id TEXT PRIMARY KEY)")
        self.db.execute("CREATE TABLE IF NOT EXISTS grants (id TEXT PRIMARY KEY, body TEXT, uses INTEGER)")
        self.db.execute("CREATE TABLE IF NOT EXISTS revoked (grant_id TEXT PRIMARY KEY)")

    def apply(self, command: Json) -> bool:
        """Returns False for a command that was applied before."""
        # The command's id and its effect commit together, so a crash can't part them.
        with self.db:
            if not self.db.execute("INSERT OR IGNORE INTO applied VALUES (?)", [command["id"]]).rowcount:
                return False
            match command["version"], command["type"]:
                case "1", "grant.issue":
                    grant = command["grant"]
                    self.db.execute("INSERT INTO grants VALUES (?, ?, 0)", [grant["id"], json.dumps(grant)])
                case "1", "grant.revoke":
                    self.db.execute("INSERT OR IGNORE INTO revoked VALUES (?)", [command["grantId"]])
                case "1", "escalation.reopen":
                    pass  # A host with an inbox puts command["escalation"] back in it.
                case unknown:
                    raise ValueError(f"skipping a command could leave a grant live: {unknown}")
            return True

    def grant_for(self, call: Call, now: datetime) -> str | None:
        """The id of a live grant that allows the call."""
        # A path such as reports/../payroll starts inside a grant and ends outside it.
        if any(segment in ("", ".", "..") or "/" in segment or "\\" in segment for segment in call.path):
            return None
        rows = self.db.execute("SELECT id, body, uses FROM grants WHERE id NOT IN (SELECT grant_id FROM revoked)")
        return next((grant_id for grant_id, body, uses in rows if allows(json.loads(body), uses, call, now)), None)

    def spend(self, call: Call, now: datetime) -> bool:
        """Counts one use of a grant. Call it just before acting, and act only on True."""
        with self.db:
            # Takes the write lock first, so that two callers can't both have a grant's last use.
            self.db.execute("BEGIN IMMEDIATE")
            grant_id = self.grant_for(call, now)
            return self.db.execute("UPDATE grants SET uses = uses + 1 WHERE id = ?", [grant_id]).rowcount == 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--brokers", default="localhost:9092")
    parser.add_argument("--topic-prefix", default="")
    parser.add_argument("--database", default=":memory:", help="the grant store's SQLite file")
    parser.add_argument("--keep-grant", action="store_true", help="stop before Ann withdraws her answer")
    args = parser.parse_args()
    store, client = GrantStore(args.database), {"bootstrap.servers": args.brokers}
    producer = Producer(client | {"enable.idempotence": True, "partitioner": "murmur2_random"})
    group = {
        "group.id": f"{args.topic_prefix}grant-store",
        "enable.auto.commit": False,
        "auto.offset.reset": "earliest",
    }
    # Java's default is read_uncommitted, which would apply the commands of aborted transactions.
    consumer = Consumer(client | group | {"isolation.level": "read_committed"})
    consumer.subscribe([f"{args.topic_prefix}grant.commands"])

    agent = {"kind": "agent", "agentId": f"analyst-{uuid.uuid4().hex[:8]}"}
    question = {"namespaceId": "shop", "owner": ANN, "requester": agent, "purpose": "report", "capabilities": REPORTS}
    request_id = f"read-reports-{agent['agentId']}"
    read_q3 = Call("shop", ANN, agent, "report", "read", "files", ["reports", "q3"])

    def publish(topic: str, record: Json) -> None:
        """Returns once Kafka has the record, so every later decision sees it."""
        errors = []
        key, value = str(uuid.uuid4()), json.dumps(record)
        producer.produce(args.topic_prefix + topic, value, key, on_delivery=lambda error, _: errors.append(error))
        producer.flush(30)
        if errors != [None]:
            raise RuntimeError(f"{topic} did not take the record: {errors or 'timed out'}")

    def answer(outcome: str, at: datetime, **approved: Any) -> None:
        record = {"outcome": outcome, "requestId": request_id, "key": question, "decidedAt": at.isoformat()}
        publish("escalation.resolved", record | {"decidedBy": ANN} | approved)

    def apply_commands_until(live: bool) -> None:
        while (store.grant_for(read_q3, datetime.now(UTC)) is not None) != live:
            if (message := consumer.poll(60)) is None:
                raise TimeoutError("no command came; are `precedent run` and `precedent match` running?")
            if message.error():
                raise KafkaException(message.error())
            command = json.loads(message.value() or b"")
            print("applied" if store.apply(command) else "skipped", command["type"], command["id"])
            consumer.commit(message=message, asynchronous=False)

    def attempt(call: Call) -> None:
        outcome = "allowed" if store.spend(call, datetime.now(UTC)) else "denied"
        print(f"{call.action} {'/'.join(call.path)}: {outcome}")

    print("Yesterday, Ann let the agent read her reports. Today it asks again.")
    answer(
        "approved", datetime.now(UTC) - timedelta(days=1), capabilities=REPORTS, constraints={"purposes": ["report"]}
    )
    publish("escalation.requested", question | {"id": request_id, "requestedAt": datetime.now(UTC).isoformat()})
    apply_commands_until(live=True)
    for call in read_q3, replace(read_q3, action="write"), replace(read_q3, path=["payroll"]):
        attempt(call)

    if not args.keep_grant:
        print("Ann withdraws her answer, and the grant goes with it.")
        answer("withdrawn", datetime.now(UTC))
        apply_commands_until(live=False)
        attempt(read_q3)
    consumer.close()


if __name__ == "__main__":
    main()
