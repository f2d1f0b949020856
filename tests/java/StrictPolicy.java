import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses topics as a managed cluster might. */
public class StrictPolicy implements CreateTopicPolicy {
  @Override
  public void validate(RequestMetadata topic) {
    if (topic.configs().containsKey("unclean.leader.election.enable")) {
      throw new PolicyViolationException("elections are the provider's business");
    }
    if (topic.numPartitions() > 10) {
      throw new PolicyViolationException("your plan allows ten partitions");
    }
  }

  @Override
  public void configure(Map<String, ?> settings) {}

  @Override
  public void close() {}
}
