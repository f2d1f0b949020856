"""A host, end to end: it publishes an answer, proposes, and applies the commands that come back.

With Kafka on localhost:9092:

    pip install confluent-kafka
    precedent topics create --brokers localhost:9092
    precedent run --brokers localhost:9092 --trust topic-acl &
    python examples/host.py --brokers localhost:9092
"""

import argparse
import json
import sqlite3
import time
import uuid
from datetime import UTC, datetime, timedelta
from typing import Any

from confluent_kafka import Consumer, KafkaException, Producer

Json = dict[str, Any]

ANN = {"kind": "human", "userId": "ann"}
REPORTS = [{"resource": {"namespace": "files", "path": ["reports"]}, "actions": ["read"], "scope": "descendants"}]


class GrantStore:
    """Applies each command once, however often it is delivered."""

    def __init__(self, path: str) -> None:
        self.db = sqlite3.connect(path)
        self.db.execute("CREATE TABLE IF NOT EXISTS applied (command_id TEXT PRIMARY KEY)")
        self.db.execute("CREATE TABLE IF NOT EXISTS grants (id TEXT PRIMARY KEY, body TEXT, revoked INTEGER)")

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
                    self.db.execute("UPDATE grants SET revoked = 1 WHERE id = ?", [command["grantId"]])
                case "1", "escalation.reopen":
                    pass  # A real host puts command["escalation"] back in its owner's inbox.
                case unknown:
                    raise ValueError(f"skipping a command could leave a grant live: {unknown}")
            return True

    def is_live(self, request_id: str) -> bool:
        query = "SELECT 1 FROM grants WHERE NOT revoked AND json_extract(body, '$.metadata.basis.requestId') = ?"
        return self.db.execute(query, [request_id]).fetchone() is not None


class Host:
    def __init__(self, brokers: str, prefix: str, store: GrantStore) -> None:
        self.prefix, self.store = prefix, store
        # murmur2 is Java's partitioner, and takes a proposal straight to the instance that decides it.
        self.producer = Producer(
            {"bootstrap.servers": brokers, "enable.idempotence": True, "partitioner": "murmur2_random"}
        )
        self.consumer = Consumer(
            {
                "bootstrap.servers": brokers,
                "group.id": f"{prefix}grant-store",
                # Java's default is read_uncommitted, which would apply the commands of aborted transactions.
                "isolation.level": "read_committed",
                "enable.auto.commit": False,
                "auto.offset.reset": "earliest",
            }
        )
        self.consumer.subscribe([f"{prefix}grant.commands"])

    def publish(self, topic: str, key: str, record: Json) -> None:
        """Returns once Kafka has the record, so every later decision sees it."""
        errors = []
        self.producer.produce(
            self.prefix + topic, json.dumps(record), key, on_delivery=lambda error, _: errors.append(error)
        )
        self.producer.flush(30)
        if errors != [None]:
            raise RuntimeError(f"{topic} did not take the record: {errors or 'timed out'}")

    def apply_commands_until(self, request_id: str, live: bool) -> None:
        deadline = time.monotonic() + 60
        while self.store.is_live(request_id) != live:
            if time.monotonic() > deadline:
                raise TimeoutError("no command came; is `precedent run` running?")
            if (message := self.consumer.poll(1)) is None:
                continue
            if message.error():
                raise KafkaException(message.error())
            command = json.loads(message.value() or b"")
            print("applied" if self.store.apply(command) else "skipped", command["type"], command["id"])
            self.consumer.commit(message=message, asynchronous=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--brokers", default="localhost:9092")
    parser.add_argument("--topic-prefix", default="")
    parser.add_argument("--database", default=":memory:", help="the grant store's SQLite file")
    args = parser.parse_args()
    host = Host(args.brokers, args.topic_prefix, GrantStore(args.database))

    agent = {"kind": "agent", "agentId": f"analyst-{uuid.uuid4().hex[:8]}"}
    question = {"namespaceId": "shop", "owner": ANN, "requester": agent, "purpose": "report", "capabilities": REPORTS}
    request_id = f"read-reports-{agent['agentId']}"
    now = datetime.now(UTC)

    def answer(outcome: str, at: datetime, **approved: Any) -> None:
        record = {"outcome": outcome, "requestId": request_id, "key": question, "decidedAt": at.isoformat()}
        host.publish("escalation.resolved", str(uuid.uuid4()), record | {"decidedBy": ANN} | approved)

    print("Yesterday, Ann let the agent read her reports.")
    until = {"expiresAt": (now + timedelta(days=30)).isoformat()}
    answer("approved", now - timedelta(days=1), capabilities=REPORTS, constraints=until)

    print("Today it asks again, and the matcher proposes the same answer.")
    proposal = {
        "request": question | {"id": request_id, "requestedAt": now.isoformat()},
        "citedRequestIds": [request_id],
        "proposed": {"allowed": True, "capabilities": REPORTS},
        "marker": {"matcher": "same-question-v1"},
    }
    host.publish("escalation.proposals", f"shop/{request_id}", proposal)
    host.apply_commands_until(request_id, live=True)

    print("Ann withdraws her answer, and the grant goes with it.")
    answer("withdrawn", datetime.now(UTC))
    host.apply_commands_until(request_id, live=False)
    host.consumer.close()


if __name__ == "__main__":
    main()
