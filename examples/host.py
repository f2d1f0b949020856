"""A host, end to end: it publishes an answer and a bare request, and applies the commands that come back.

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
        while store.is_live(request_id) != live:
            if (message := consumer.poll(60)) is None:
                raise TimeoutError("no command came; are `precedent run` and `precedent match` running?")
            if message.error():
                raise KafkaException(message.error())
            command = json.loads(message.value() or b"")
            print("applied" if store.apply(command) else "skipped", command["type"], command["id"])
            consumer.commit(message=message, asynchronous=False)

    print("Yesterday, Ann let the agent read her reports. Today it asks again.")
    answer("approved", datetime.now(UTC) - timedelta(days=1), capabilities=REPORTS, constraints={})
    publish("escalation.requested", question | {"id": request_id, "requestedAt": datetime.now(UTC).isoformat()})
    apply_commands_until(live=True)

    if not args.keep_grant:
        print("Ann withdraws her answer, and the grant goes with it.")
        answer("withdrawn", datetime.now(UTC))
        apply_commands_until(live=False)
    consumer.close()


if __name__ == "__main__":
    main()
