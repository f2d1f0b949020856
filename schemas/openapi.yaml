openapi: 3.1.0
info:
  title: precedent gate
  version: "1"
  description: |
    An agent asks here before each call, and goes on only if it is allowed. See docs/reference/gate.md.

    A body may have 256 KiB, and must arrive in 10 seconds. Lengths are in UTF-16 units, so a character past U+FFFF
    counts twice. By default a token may make 1,000 calls a second on each replica, and an agent may have 200 requests
    waiting for one owner.
servers:
  - url: http://127.0.0.1:8090

paths:
  /v1/calls:
    post:
      operationId: call
      summary: Ask for one call
      description: An allowed call has spent one grant for each question, and is on record.
      security: [{ token: [] }]
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Call" }
            example:
              id: call-17
              wait: 60
              note: check the totals
              questions:
                - capabilities:
                    - { resource: { namespace: files, path: [reports, q3] }, actions: [read], scope: exact }
      responses:
        "200":
          description: The outcome. A call that can't be judged or recorded just now is denied.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Reply" }
        "400": { $ref: "#/components/responses/BadRequest" }
        "401": { $ref: "#/components/responses/BadToken" }
        "408": { $ref: "#/components/responses/TooSlow" }
        "409":
          $ref: "#/components/responses/Denied"
          description: The id was used for other questions in the last 60 seconds.
        "413": { $ref: "#/components/responses/TooLarge" }
        "429":
          $ref: "#/components/responses/Denied"
          description: The agent has met its limit of calls a second, or of waiting requests.

  /access/v1/evaluation:
    post:
      operationId: evaluate
      summary: Ask for one call, in OpenID AuthZEN 1.0
      description: It does not wait for a human. A true decision has spent a grant, and is on record.
      security: [{ token: [] }]
      parameters: [{ $ref: "#/components/parameters/RequestId" }]
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Evaluation" }
            example:
              subject: { type: agent, id: reporter }
              action: { name: read }
              resource: { type: files, id: reports/q3 }
      responses:
        "200":
          description: The decision.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Decision" }
        "400": { $ref: "#/components/responses/BadRequest" }
        "401": { $ref: "#/components/responses/BadToken" }
        "408": { $ref: "#/components/responses/TooSlow" }
        "413": { $ref: "#/components/responses/TooLarge" }

  /access/v1/evaluations:
    post:
      operationId: evaluateBatch
      summary: Ask for up to 64 separate calls, in OpenID AuthZEN 1.0
      security: [{ token: [] }]
      parameters: [{ $ref: "#/components/parameters/RequestId" }]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              anyOf:
                - $ref: "#/components/schemas/Batch"
                - $ref: "#/components/schemas/EmptyBatch"
            example:
              subject: { type: agent, id: reporter }
              action: { name: read }
              evaluations:
                - resource: { type: files, id: reports/q3 }
                - resource: { type: files, id: reports/q4 }
      responses:
        "200":
          description: The decisions in order, or one decision if the body has no evaluations.
          content:
            application/json:
              schema:
                oneOf:
                  - type: object
                    required: [evaluations]
                    properties:
                      evaluations:
                        { type: array, minItems: 1, maxItems: 64, items: { $ref: "#/components/schemas/Decision" } }
                  - $ref: "#/components/schemas/Decision"
        "400": { $ref: "#/components/responses/BadRequest" }
        "401": { $ref: "#/components/responses/BadToken" }
        "408": { $ref: "#/components/responses/TooSlow" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503":
          $ref: "#/components/responses/Denied"
          description: The token can't be checked just now.

  /.well-known/authzen-configuration:
    get:
      operationId: discover
      summary: Where the AuthZEN endpoints are
      parameters: [{ $ref: "#/components/parameters/RequestId" }]
      responses:
        "200":
          description: Each address starts with `url` in [gate].
          content:
            application/json:
              schema:
                type: object
                required: [policy_decision_point, access_evaluation_endpoint, access_evaluations_endpoint]
                properties:
                  policy_decision_point: { type: string, format: uri }
                  access_evaluation_endpoint: { type: string, format: uri }
                  access_evaluations_endpoint: { type: string, format: uri }

  /healthz:
    get:
      operationId: health
      summary: Whether the process serves
      responses:
        "200": { $ref: "#/components/responses/Text", description: It does. }

  /readyz:
    get:
      operationId: readiness
      summary: Whether this replica could allow a call
      responses:
        "200": { $ref: "#/components/responses/Text", description: It could. }
        "503": { $ref: "#/components/responses/Text", description: Why it could not. }

  /metrics:
    get:
      operationId: metrics
      summary: Metrics
      responses:
        "200": { $ref: "#/components/responses/Text", description: In Prometheus's text format. }

components:
  securitySchemes:
    token: { type: http, scheme: bearer, description: From `precedent agents add`. }

  parameters:
    RequestId:
      name: X-Request-ID
      in: header
      description: The reply has the same header. It is not a call's id, so a retry spends again.
      schema: { type: string }

  responses:
    Denied:
      description: The call is denied.
      content: &denied
        application/json:
          schema:
            type: object
            required: [outcome, reason]
            properties:
              outcome: { const: denied }
              reason: { type: string }
    BadRequest: { description: The reason starts with the field that is at fault., content: *denied }
    BadToken: { description: "The token is missing, unknown or removed.", content: *denied }
    TooSlow: { description: The body did not arrive in 10 seconds., content: *denied }
    TooLarge: { description: "The body is cut short, or over 256 KiB.", content: *denied }
    Text:
      description: Plain text.
      content:
        text/plain:
          schema: { type: string }

  schemas:
    Call:
      type: object
      additionalProperties: false
      required: [questions]
      properties:
        id:
          description: Random for each execution. For 60 seconds, a retry with the same questions spends nothing more.
          anyOf: [{ $ref: "#/components/schemas/Id" }, { type: "null" }]
        wait: { description: Seconds to wait for a human., type: number, minimum: 0, maximum: 3600, default: 0 }
        note:
          description: The agent's own words.
          anyOf: [{ $ref: "#/components/schemas/Text", maxLength: 1000 }, { type: "null" }]
        questions:
          description: Each needs a grant of its own. All are spent, or none.
          type: array
          minItems: 1
          maxItems: 64
          items:
            type: object
            additionalProperties: false
            required: [capabilities]
            properties:
              capabilities:
                { type: array, minItems: 1, maxItems: 64, items: { $ref: "#/components/schemas/Capability" } }
        mentions:
          description: Checked only against refusals and prohibitions.
          type: array
          maxItems: 1000
          items: { $ref: "#/components/schemas/Capability" }
        owner: { $ref: "#/components/schemas/Address", description: Who is asked. Only a platform may choose. }
        requester: { $ref: "#/components/schemas/Address", description: Who asks. Only a platform may choose. }

    Reply:
      type: object
      required: [outcome, reason]
      properties:
        outcome: { enum: [allowed, denied, pending] }
        reason: { type: string }
        url: { description: "If pending, the page where the owner can answer.", type: string, format: uri }

    Capability:
      type: object
      additionalProperties: false
      required: [resource, actions, scope]
      properties:
        resource:
          type: object
          additionalProperties: false
          required: [namespace, path]
          properties:
            namespace: { $ref: "#/components/schemas/Id" }
            path: { type: array, maxItems: 64, items: { $ref: "#/components/schemas/Segment" } }
            owner: { $ref: "#/components/schemas/Address", description: "If absent, the owner of the call." }
        actions:
          description: "`*` is every action."
          type: array
          minItems: 1
          maxItems: 64
          items: { $ref: "#/components/schemas/Text", maxLength: 128 }
        scope: { enum: [exact, descendants] }

    Address:
      description: Null is the same as absent.
      anyOf:
        - type: object
          additionalProperties: false
          required: [kind, userId]
          properties: { kind: { const: human }, userId: { $ref: "#/components/schemas/Id" } }
        - type: object
          additionalProperties: false
          required: [kind, agentId]
          properties: { kind: { const: agent }, agentId: { $ref: "#/components/schemas/Id" } }
        - type: object
          additionalProperties: false
          required: [kind, serviceId]
          properties: { kind: { const: service }, serviceId: { $ref: "#/components/schemas/Id" } }
        - type: object
          additionalProperties: false
          required: [kind, conversationId]
          properties: { kind: { const: group }, conversationId: { $ref: "#/components/schemas/Id" } }
        - type: "null"

    Text: { description: It is trimmed and may not be blank., type: string, minLength: 1, pattern: '\S' }
    Id: { $ref: "#/components/schemas/Text", maxLength: 256 }
    Name: { description: It has no white space at either end., type: string, minLength: 1, pattern: '^\S([\s\S]*\S)?$' }
    Segment:
      description: It is not `.` or `..`, and has no slash, backslash, control character, or white space at either end.
      type: string
      minLength: 1
      maxLength: 256
      pattern: '^[^\s/\\\x00-\x1f\x7f]([^/\\\x00-\x1f\x7f]*[^\s/\\\x00-\x1f\x7f])?$'
      not: { enum: [".", ".."] }

    Evaluation:
      description: Unknown fields are ignored at every level, `properties` included.
      type: object
      required: [subject, action, resource]
      properties:
        subject: { $ref: "#/components/schemas/Subject" }
        action: { $ref: "#/components/schemas/Action" }
        resource: { $ref: "#/components/schemas/Resource" }
        context: { $ref: "#/components/schemas/Context" }

    Subject:
      description: |
        With an agent's token, the decision is false unless `id` is that agent's name.
        With a platform's, it is false unless `type` is user, human, service or agent.
      type: object
      required: [type, id]
      properties:
        type: { $ref: "#/components/schemas/Name", maxLength: 256 }
        id: { $ref: "#/components/schemas/Name", maxLength: 256 }

    Action:
      type: object
      required: [name]
      properties:
        name: { $ref: "#/components/schemas/Name", maxLength: 128 }

    Resource:
      type: object
      required: [type, id]
      properties:
        type: { $ref: "#/components/schemas/Name", maxLength: 256, description: The namespace. }
        id:
          description: The path, as 1 to 64 segments with a slash between each two. Each must be a valid Segment.
          type: string
          pattern: '^[^/\\\x00-\x1f\x7f]{1,256}(/[^/\\\x00-\x1f\x7f]{1,256}){0,63}$'
          not: { pattern: '(^|/)(\s|\.\.?(/|$))|\s(/|$)' }

    Context:
      type: [object, "null"]
      properties:
        owner: { $ref: "#/components/schemas/Address", description: Who is asked. Only a platform may choose. }

    Batch:
      description: |
        The top level has defaults, and an evaluation's own field replaces the whole of its default.
        Each evaluation needs a subject, an action and a resource from one of the two.
      type: object
      required: [evaluations]
      allOf:
        - anyOf:
            - &has-subject { required: [subject], properties: { subject: { type: object } } }
            - properties: { evaluations: { items: *has-subject } }
        - anyOf:
            - &has-action { required: [action], properties: { action: { type: object } } }
            - properties: { evaluations: { items: *has-action } }
        - anyOf:
            - &has-resource { required: [resource], properties: { resource: { type: object } } }
            - properties: { evaluations: { items: *has-resource } }
      properties:
        subject: { anyOf: [{ $ref: "#/components/schemas/Subject" }, { type: "null" }] }
        action: { anyOf: [{ $ref: "#/components/schemas/Action" }, { type: "null" }] }
        resource: { anyOf: [{ $ref: "#/components/schemas/Resource" }, { type: "null" }] }
        context: { $ref: "#/components/schemas/Context" }
        options: { $ref: "#/components/schemas/Options" }
        evaluations:
          type: array
          minItems: 1
          maxItems: 64
          items:
            description: One whose names are missing or past their limits is false, and the others go on.
            type: object
            properties:
              subject: &entity
                type: [object, "null"]
                properties: { type: { type: [string, "null"] }, id: { type: [string, "null"] } }
              action: { type: [object, "null"], properties: { name: { type: [string, "null"] } } }
              resource: *entity
              context: { $ref: "#/components/schemas/Context" }

    EmptyBatch:
      description: It is taken as one evaluation.
      allOf:
        - $ref: "#/components/schemas/Evaluation"
        - properties:
            evaluations: { type: [array, "null"], maxItems: 0 }
            options: { $ref: "#/components/schemas/Options" }

    Options:
      type: [object, "null"]
      properties:
        evaluations_semantic:
          description: The first makes its calls at once. The others go in turn, and start none after 10 seconds.
          enum: [execute_all, deny_on_first_deny, permit_on_first_permit, null]
          default: execute_all

    Decision:
      type: object
      required: [decision, context]
      properties:
        decision: { type: boolean }
        context:
          type: object
          required: [outcome, reason]
          properties:
            outcome: { enum: [allowed, pending, denied, unavailable, limited, rejected] }
            reason: { type: string }
            url: { description: "If pending, the page where the owner can answer.", type: string, format: uri }
