package peer;

import java.util.List;

/** The records, as Jackson reads and writes them. Nothing is validated. */
final class Model {
  private Model() {}

  record Address(
      String agentId, String conversationId, String kind, String serviceId, String userId) {}

  record Resource(String namespace, Address owner, List<String> path) {}

  record Capability(List<String> actions, Resource resource, String scope) {}

  record Constraints(
      List<String> purposes,
      String notBefore,
      String expiresAt,
      Long maxUses,
      Long delegationDepth) {}

  record Key(
      List<Capability> capabilities,
      String namespaceId,
      Address owner,
      String purpose,
      Address requester,
      String version) {}

  record Precedent(
      String outcome,
      String requestId,
      Key key,
      List<Capability> capabilities,
      Constraints constraints,
      String decidedAt,
      Address decidedBy) {}

  record Request(
      String id,
      String namespaceId,
      Address requester,
      Address owner,
      List<Capability> capabilities,
      String purpose,
      String requestedAt) {}

  record Proposed(boolean allowed, List<Capability> capabilities) {}

  record Marker(String matcher) {}

  record Proposal(
      Request request, List<String> citedRequestIds, Proposed proposed, Marker marker) {}

  record AutoDecided(String matcher, List<String> citedRequestIds, String match) {}

  record Decision(AutoDecided marker, List<Capability> capabilities, Constraints constraints) {}

  record Basis(String requestId, String requestedAt) {}

  record Metadata(AutoDecided autoDecided, Basis basis) {}

  record Grant(
      String id,
      String namespaceId,
      Address subject,
      Address issuer,
      List<Capability> capabilities,
      Constraints constraints,
      String issuedAt,
      Metadata metadata) {}

  record Command(String version, String id, String type, Grant grant) {}

  record AuditEvent(
      String version,
      String id,
      String at,
      String traceId,
      String namespaceId,
      Address actor,
      Address authority,
      Address owner,
      String purpose,
      String type,
      String outcome,
      String reason,
      String grantId,
      Metadata metadata) {}
}
