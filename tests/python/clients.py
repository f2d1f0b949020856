"""Writes and reads our records with other people's code: confluent-kafka and fastavro.

Takes a job as JSON on standard input, and prints what it read, one record a line.
"""

import io
import json
import sys
import time
from datetime import datetime
from pathlib import Path

import fastavro
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

SCHEMAS = Path(__file__).parents[2] / "schemas"


def avsc(record):
    return (SCHEMAS / "avro" / f"{record}.avsc").read_text()


def typed(value, name=""):
    """A JSON record with the types that its Avro schema has."""
    if value is None:
        return None
    if name == "metadata":
        return json.dumps(value)
    if name.endswith("At") or name in ("at", "notBefore"):
        return datetime.fromisoformat(value)
    if isinstance(value, dict):
        return {name: typed(item, name) for name, item in value.items()}
    return [typed(item) for item in value] if isinstance(value, list) else value


def plain(value):
    """An Avro record as JSON."""
    if isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items() if item is not None}
    return [plain(item) for item in value] if isinstance(value, list) else value


class SingleObject:
    def __init__(self, record):
        self.schema = fastavro.parse_schema(json.loads(avsc(record)))
        canonical = fastavro.schema.to_parsing_canonical_form(self.schema)
        self.prefix = b"\xc3\x01" + bytes.fromhex(fastavro.schema.fingerprint(canonical, "CRC-64-AVRO"))

    def write(self, value, _):
        body = io.BytesIO()
        fastavro.schemaless_writer(body, self.schema, value)
        return self.prefix + body.getvalue()

    def read(self, value, _):
        assert value.startswith(self.prefix), (value[:10], self.prefix)
        return fastavro.schemaless_reader(io.BytesIO(value[10:]), self.schema)


def produce(job, step):
    record, encoding = step["record"], step["encoding"]
    conf = {"subject.name.strategy.type": "TOPIC"}
    if step.get("idInHeader"):
        conf["schema.id.serializer"] = header_schema_id_serializer
    if encoding == "avro-single-object":
        serialize = SingleObject(record).write
    elif encoding == "avro":
        serialize = AvroSerializer(SchemaRegistryClient(job["registry"]), avsc(record), conf=conf)
    else:
        schema = (SCHEMAS / "json" / f"{record}.json").read_text()
        serialize = JSONSerializer(schema, SchemaRegistryClient(job["registry"]), conf=conf)
    producer = Producer({"bootstrap.servers": job["brokers"], "partitioner": "murmur2_random"})
    errors = []
    for key, value in step["values"]:
        context = SerializationContext(step["topic"], MessageField.VALUE, [])
        value = serialize(value if encoding == "json-schema" else typed(value), context)
        producer.produce(step["topic"], value, key, headers=context.headers, on_delivery=lambda e, _: errors.append(e))
    assert producer.flush(60) == 0 and not any(errors), errors


def consume(job, step):
    conf = {"subject.name.strategy.type": "TOPIC"}
    if step["encoding"] == "avro-single-object":
        deserialize = SingleObject(step["record"]).read
    elif step["encoding"] == "avro":
        deserialize = AvroDeserializer(SchemaRegistryClient(job["registry"]), conf=conf)
    else:
        deserialize = JSONDeserializer(None, schema_registry_client=SchemaRegistryClient(job["registry"]), conf=conf)
    consumer = Consumer({"bootstrap.servers": job["brokers"], "group.id": "tests", "enable.auto.commit": False})
    partitions = consumer.list_topics(step["topic"], 60).topics[step["topic"]].partitions
    consumer.assign([TopicPartition(step["topic"], partition, OFFSET_BEGINNING) for partition in partitions])
    left, deadline = step["count"], time.monotonic() + 60
    while left:
        assert time.monotonic() < deadline, f"{left} records never came to {step['topic']}"
        if (message := consumer.poll(0.1)) is not None:
            context = SerializationContext(step["topic"], MessageField.VALUE, message.headers())
            print(json.dumps(plain(deserialize(message.value(), context))))
            left -= 1
    consumer.close()


def save(_, step):
    with open(step["file"], "wb") as file:
        values = map(typed, step["values"])
        fastavro.writer(file, json.loads(avsc(step["record"])), values, codec=step["codec"], strict_allow_default=True)


job = json.load(sys.stdin)
for step in job["steps"]:
    {"produce": produce, "consume": consume, "save": save}[step["do"]](job, step)
