asyncapi: 3.0.0
info:
  title: precedent
  version: "1"
  description: |
    Answers an agent's escalation from its owner's earlier answers, never wider than a human approved.
    The addresses are the default topic names. Each message is JSON or Avro, and may carry a schema's
    id or fingerprint before it: see docs/reference/encodings.md. Read every output with isolation.level=read_committed.
defaultContentType: application/json

channels:
  requested:
    address: escalation.requested
    description: Escalations as they were raised, for precedent match to propose for. Any key works.
    messages:
      json:
        headers: { $ref: "#/components/schemas/trace" }
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema: { $ref: ./json/request.json }
      avro:
        contentType: application/avro
        headers: { $ref: "#/components/schemas/trace" }
        payload:
          schemaFormat: application/vnd.apache.avro+json;version=1.9.0
          schema: { $ref: ./avro/request.avsc }
  proposals:
    address: escalation.proposals
    description: Matchers' proposals. Any key works, and namespaceId/requestId under murmur2 is the fast path.
    messages:
      json:
        headers: { $ref: "#/components/schemas/trace" }
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema: { $ref: ./json/proposal.json }
      avro:
        contentType: application/avro
        headers: { $ref: "#/components/schemas/trace" }
        payload:
          schemaFormat: application/vnd.apache.avro+json;version=1.9.0
          schema: { $ref: ./avro/proposal.avsc }
  resolved:
    address: escalation.resolved
    description: Humans' answers. Use one key per answer. A tombstone deletes the answer under its key.
    bindings:
      kafka:
        topicConfiguration: { cleanup.policy: [compact] }
    messages:
      json:
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema: { $ref: ./json/answer.json }
      avro:
        contentType: application/avro
        payload:
          schemaFormat: application/vnd.apache.avro+json;version=1.9.0
          schema: { $ref: ./avro/answer.avsc }
  commands:
    address: grant.commands
    description: |
      Commands to the grant store, keyed by escalation id. Deduplicate by id. grant.issue stores a grant and
      grant.revoke ends it. escalation.reopen puts a request back in front of its human: an allowed one whose
      matcher was rolled back, or a denied one whose denial no longer stands. The last two have a cause.
      The schemas list today's causes; act on a command even if you do not know its cause.
    messages:
      json:
        headers: { $ref: "#/components/schemas/event" }
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema: { $ref: ./json/command.json }
      avro:
        contentType: application/avro
        headers: { $ref: "#/components/schemas/event" }
        payload:
          schemaFormat: application/vnd.apache.avro+json;version=1.9.0
          schema: { $ref: ./avro/command.avsc }
      humanGrantJson:
        summary: The grant.issue that an approval asked for. It has no autoDecided.
        headers: { $ref: "#/components/schemas/event" }
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema: { $ref: ./json/human-grant.json }
      humanGrantAvro:
        contentType: application/avro
        headers: { $ref: "#/components/schemas/event" }
        payload:
          schemaFormat: application/vnd.apache.avro+json;version=1.9.0
          schema: { $ref: ./avro/human-grant.avsc }
  audit:
    address: escalation.audit
    description: One event for each decision, keyed by escalation id.
    messages:
      json:
        headers: { $ref: "#/components/schemas/event" }
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema: { $ref: ./json/audit.json }
      avro:
        contentType: application/avro
        headers: { $ref: "#/components/schemas/event" }
        payload:
          schemaFormat: application/vnd.apache.avro+json;version=1.9.0
          schema: { $ref: ./avro/audit.avsc }
  verdicts:
    address: verdicts
    description: |
      Every verdict, keyed by escalation id. The topic is off until it is given a name.
      The schemas list today's hold codes and reasons, and more may be added.
    messages:
      json:
        headers: { $ref: "#/components/schemas/event" }
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema: { $ref: ./json/verdict.json }
      avro:
        contentType: application/avro
        headers: { $ref: "#/components/schemas/event" }
        payload:
          schemaFormat: application/vnd.apache.avro+json;version=1.9.0
          schema: { $ref: ./avro/verdict.avsc }
  uses:
    address: grant.uses
    description: One record for each call that the gate has allowed or denied, keyed by its id. Deduplicate by id.
    messages:
      json:
        headers: { $ref: "#/components/schemas/event" }
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema: { $ref: ./json/use.json }
      avro:
        contentType: application/avro
        headers: { $ref: "#/components/schemas/event" }
        payload:
          schemaFormat: application/vnd.apache.avro+json;version=1.9.0
          schema: { $ref: ./avro/use.avsc }
  deadLetters:
    address: escalation.proposals.dlq
    description: Proposals and requests that could not be read, each with the key, value and headers that it came with.
    messages:
      unreadable:
        contentType: application/octet-stream
        headers: { $ref: "#/components/schemas/deadLetter" }

operations:
  receiveRequests: { action: receive, channel: { $ref: "#/channels/requested" } }
  sendProposals: { action: send, channel: { $ref: "#/channels/proposals" } }
  receiveProposals: { action: receive, channel: { $ref: "#/channels/proposals" } }
  receiveAnswers: { action: receive, channel: { $ref: "#/channels/resolved" } }
  sendCommands: { action: send, channel: { $ref: "#/channels/commands" } }
  sendAuditEvents: { action: send, channel: { $ref: "#/channels/audit" } }
  sendVerdicts: { action: send, channel: { $ref: "#/channels/verdicts" } }
  sendUses: { action: send, channel: { $ref: "#/channels/uses" } }
  sendDeadLetters: { action: send, channel: { $ref: "#/channels/deadLetters" } }

components:
  schemas:
    trace:
      type: object
      properties:
        traceparent: { type: string, description: W3C trace context. It is carried to all that the record leads to. }
        tracestate: { type: string }
    event:
      type: object
      description: CloudEvents 1.0 in binary mode.
      required: [content-type, ce_specversion, ce_id, ce_source, ce_type]
      properties:
        content-type: { type: string }
        ce_specversion: { type: string, const: "1.0" }
        ce_id: { type: string }
        ce_source: { type: string }
        ce_type: { type: string }
        traceparent: { type: string }
        tracestate: { type: string }
    deadLetter:
      type: object
      properties:
        precedent.dlq.topic: { type: string }
        precedent.dlq.partition: { type: string }
        precedent.dlq.offset: { type: string }
        precedent.dlq.field: { type: string, description: The path to the fault. }
        precedent.dlq.cause: { type: string }
        precedent.dlq.truncated: { type: string, description: The value's full size if only its start is kept. }
