package peer;

import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import peer.Model.Address;
import peer.Model.AutoDecided;
import peer.Model.Capability;
import peer.Model.Constraints;
import peer.Model.Decision;
import peer.Model.Key;
import peer.Model.Precedent;
import peer.Model.Proposal;
import peer.Model.Request;
import peer.Model.Resource;

/** Rules R1 to R4. */
final class Admission {
  private static final Comparator<String> BY_TIME = Comparator.comparing(Instant::parse);

  private Admission() {}

  static Optional<Decision> admit(Proposal proposal, Function<String, Precedent> lookup) {
    Request request = proposal.request();
    List<String> ids = proposal.citedRequestIds().stream().distinct().toList();
    if (proposal.marker().matcher().isBlank() || ids.isEmpty()) {
      return Optional.empty();
    }
    List<Precedent> cited = new ArrayList<>();
    for (String id : ids) {
      Precedent precedent = lookup.apply(request.namespaceId() + "/" + id);
      if (precedent == null || !precedent.key().owner().equals(request.owner())) {
        return Optional.empty();
      }
      cited.add(precedent);
    }
    String question = digest(new Key(request.capabilities(), request.namespaceId(),
        request.owner(), request.purpose(), request.requester(), null));
    boolean exact = cited.stream().allMatch(it -> digest(it.key()).equals(question));
    var marker = new AutoDecided(proposal.marker().matcher(), ids, exact ? "exact" : "fuzzy");
    if (!proposal.proposed().allowed()) {
      return Optional.of(new Decision(marker, null, null));
    }

    List<Capability> width = proposal.proposed().capabilities();
    if (width.isEmpty() || !(exact || fits(width, request.capabilities(), request.owner()))) {
      return Optional.empty();
    }
    for (Precedent precedent : cited) {
      if (!precedent.outcome().equals("approved")
          || !precedent.key().requester().equals(request.requester())
          || !fits(width, precedent.capabilities(), request.owner())) {
        return Optional.empty();
      }
    }
    return envelope(cited).map(envelope -> new Decision(marker, width, envelope));
  }

  private static Optional<Constraints> envelope(List<Precedent> cited) {
    List<String> purposes = null;
    String start = null;
    String end = null;
    Long uses = null;
    for (Precedent precedent : cited) {
      Constraints bounds = precedent.constraints();
      if (bounds.purposes() != null) {
        purposes = Objects.requireNonNullElse(purposes, bounds.purposes()).stream()
            .filter(bounds.purposes()::contains).distinct().sorted().toList();
      }
      start = least(start, bounds.notBefore(), BY_TIME.reversed());
      end = least(end, bounds.expiresAt(), BY_TIME);
      uses = least(uses, bounds.maxUses(), Comparator.naturalOrder());
    }
    boolean empty = (purposes != null && purposes.isEmpty())
        || (start != null && end != null && BY_TIME.compare(start, end) > 0);
    return empty ? Optional.empty() : Optional.of(new Constraints(purposes, start, end, uses, 0L));
  }

  private static <T> T least(T left, T right, Comparator<T> order) {
    return left == null || (right != null && order.compare(right, left) < 0) ? right : left;
  }

  private static boolean fits(List<Capability> width, List<Capability> outer, Address owner) {
    return width.stream().allMatch(in -> outer.stream().anyMatch(out -> within(in, out, owner)));
  }

  private static boolean within(Capability inner, Capability outer, Address owner) {
    List<String> path = inner.resource().path();
    List<String> root = outer.resource().path();
    boolean reaches = outer.scope().equals("exact")
        ? inner.scope().equals("exact") && path.equals(root)
        : path.size() >= root.size() && path.subList(0, root.size()).equals(root);
    return reaches
        && inner.resource().namespace().equals(outer.resource().namespace())
        && ownerOf(inner, owner).equals(ownerOf(outer, owner))
        && (outer.actions().contains("*") || outer.actions().containsAll(inner.actions()));
  }

  private static Address ownerOf(Capability capability, Address otherwise) {
    return Objects.requireNonNullElse(capability.resource().owner(), otherwise);
  }

  private static String digest(Key key) {
    List<Capability> normal = key.capabilities().stream()
        .map(it -> new Capability(
            it.actions().stream().distinct().sorted().toList(),
            new Resource(it.resource().namespace(), ownerOf(it, key.owner()), it.resource().path()),
            it.scope()))
        .distinct()
        .sorted(Comparator.comparing(Capability::toString))
        .toList();
    return Json.digest(
        new Key(normal, key.namespaceId(), key.owner(), key.purpose(), key.requester(), "1"));
  }
}
