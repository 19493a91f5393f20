"""Writes and reads records with Confluent's own serializers, for confluent_test.go.

Standard input has a JSON list of cases. For each, standard output gets the record that Confluent writes for
the value of that name. If a case has a record, Confluent must also read that value from it.
"""

import base64
import datetime
import decimal
import json
import sys
import uuid
from typing import Any

from confluent_kafka import schema_registry
from confluent_kafka.schema_registry import avro, json_schema, protobuf
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

NOON = datetime.datetime(2024, 3, 1, 12, tzinfo=datetime.timezone.utc)
ORDER = {"id": "A2 é", "cents": -1250}
VALUES: dict[str, Any] = {
    "order": ORDER,
    "text": "A2 é",
    "bytes": b"\x00\xff bytes",  # Confluent reads nothing shorter than a prefix and a byte, even with a header.
    "orders": {"orders": [ORDER, ORDER]},
    "rich": {
        "total": decimal.Decimal("-12.50"),
        "at": NOON + datetime.timedelta(microseconds=1),
        "day": NOON.date(),
        "token": uuid.UUID("550e8400-e29b-41d4-a716-446655440000"),
        "state": "SENT",
        "note": None,
        "rates": {"EUR": 0.5},
    },
    "shop.Order": {"id": "A2 é", "total": {"cents": -1250}, "placed_at": NOON},
    "shop.Refund.Key": {"order_id": "A2 é"},
}


def message_class(files: str, name: str) -> Any:
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(base64.b64decode(files)).file:
        pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


def run(case: dict[str, Any], registers: bool) -> dict[str, Any]:
    registry: Any = schema_registry
    # A writer cannot use what a reader has cached from srfake, which has no id in it.
    client, readers = (registry.SchemaRegistryClient({"url": case["URL"]}) for _ in range(2))
    reading = {"subject.name.strategy.type": case["Strategy"]}
    writing = {**reading, "auto.register.schemas": registers}
    if case["InHeader"] and not registers:  # srfake gives a GUID only when a schema is looked up.
        writing["schema.id.serializer"] = registry.header_schema_id_serializer
    references = [registry.SchemaReference(r["Name"], r["Subject"], r["Version"]) for r in case["References"] or []]
    schema = registry.Schema(case["Schema"], case["Language"], references)
    value = VALUES[case["Value"]]
    write: Any
    read: Any
    if case["Language"] == "AVRO":
        write, read = avro.AvroSerializer(client, schema, conf=writing), avro.AvroDeserializer(readers, conf=reading)
    elif case["Language"] == "JSON":
        write = json_schema.JSONSerializer(schema, client, conf=writing)
        read = json_schema.JSONDeserializer(None, schema_registry_client=readers, conf=reading)
    else:
        message = message_class(case["Schema"], case["Value"])
        value = message(**value)
        write, read = protobuf.ProtobufSerializer(message, client, writing), protobuf.ProtobufDeserializer(message, reading, readers)

    field = MessageField.KEY if case["IsKey"] else MessageField.VALUE
    if record := case["Record"]:
        given: Any = [(h["Key"], base64.b64decode(h["Value"])) for h in record["Headers"] or []]
        got = read(base64.b64decode(record["Data"]), SerializationContext("out", field, given))
        if got != value:
            raise AssertionError(f"read {got!r}, want {value!r}")
    headers: Any = []
    data = write(value, SerializationContext("out", field, headers))
    return {"Data": text(data), "Headers": [{"Key": name, "Value": text(header)} for name, header in headers] or None}


def text(data: bytes) -> str:
    return base64.b64encode(data).decode()


if __name__ == "__main__":
    cases = json.load(sys.stdin)
    for first in cases:
        if first["Record"] is None:
            run(first, registers=True)
    json.dump([run(case, registers=False) for case in cases], sys.stdout)
