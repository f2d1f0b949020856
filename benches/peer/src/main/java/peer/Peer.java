package peer;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.apache.kafka.streams.state.Stores;
import org.apache.kafka.streams.state.TimestampedKeyValueStore;
import org.apache.kafka.streams.state.ValueAndTimestamp;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.Cache;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;
import peer.Model.Address;
import peer.Model.AuditEvent;
import peer.Model.Basis;
import peer.Model.Command;
import peer.Model.Decision;
import peer.Model.Grant;
import peer.Model.Metadata;
import peer.Model.Precedent;
import peer.Model.Proposal;
import peer.Model.Request;

/** The job as a team would write it in Kafka Streams: no freshness wait, ledger or conflicts. */
public final class Peer {
  private static final Address SELF = new Address(null, null, "service", "peer", null);

  /** The size of RocksDB's block cache. Without one, the table is on the heap. */
  private static final Long CACHE_MB = Long.getLong("cache.mb");

  private Peer() {}

  private record Outputs(byte[] command, byte[] audit) {}

  /** Takes the proposals, resolved, command and audit topics, then Streams settings. */
  public static void main(String[] args) {
    Properties settings = new Properties();
    settings.put("processing.guarantee", "exactly_once_v2");
    settings.put("default.key.serde", Serdes.StringSerde.class);
    settings.put("default.value.serde", Serdes.ByteArraySerde.class);
    settings.put("rocksdb.config.setter", SizedCache.class);
    settings.put("producer.batch.size", "262144");
    settings.put("producer.compression.type", "lz4");
    for (String setting : List.of(args).subList(4, args.length)) {
      settings.put(setting.split("=", 2)[0], setting.split("=", 2)[1]);
    }

    StreamsBuilder builder = new StreamsBuilder();
    builder.globalTable(args[1], Materialized.as(CACHE_MB == null
        ? Stores.inMemoryKeyValueStore("answers")
        : Stores.persistentTimestampedKeyValueStore("answers")));
    KStream<String, Outputs> decided = builder.<String, byte[]>stream(args[0]).process(Judge::new);
    Produced<String, byte[]> bytes = Produced.with(Serdes.String(), Serdes.ByteArray());
    decided.filter((id, it) -> it.command() != null).mapValues(Outputs::command).to(args[2], bytes);
    decided.mapValues(Outputs::audit).to(args[3], bytes);

    KafkaStreams streams = new KafkaStreams(builder.build(), settings);
    streams.setStateListener((now, before) -> {
      if (now == KafkaStreams.State.RUNNING) {
        System.err.println("INFO ready");
      }
    });
    streams.start();
  }

  private static final class Judge extends ContextualProcessor<String, byte[], String, Outputs> {
    private TimestampedKeyValueStore<String, byte[]> answers;

    @Override
    public void process(Record<String, byte[]> record) {
      if (answers == null) {
        answers = context().getStateStore("answers");
      }
      Proposal proposal = Json.read(record.value(), Proposal.class);
      Admission.admit(proposal, this::lookup).ifPresent(decision -> {
        Request request = proposal.request();
        String id = Json.digest(List.of(request.namespaceId(), request.id(), request.requestedAt()))
            .substring(0, 32);
        context().forward(record.withKey("esc-" + id).withValue(outputs(id, request, decision)));
      });
    }

    private Precedent lookup(String key) {
      byte[] json = ValueAndTimestamp.getValueOrNull(answers.get(key));
      return json == null ? null : Json.read(json, Precedent.class);
    }
  }

  private static Outputs outputs(String id, Request request, Decision decision) {
    String now = Instant.now().toString();
    boolean allowed = decision.capabilities() != null;
    boolean narrowed = allowed && decision.marker().match().equals("fuzzy");
    var metadata = new Metadata(decision.marker(), new Basis(request.id(), request.requestedAt()));
    var grant = new Grant("grant-" + id, request.namespaceId(), request.requester(),
        request.owner(), decision.capabilities(), decision.constraints(), now, metadata);
    var audit = new AuditEvent("1", "audit-" + id, now, id, request.namespaceId(), SELF,
        request.owner(), request.owner(), request.purpose(), "escalation.auto_decided",
        allowed ? "allowed" : "denied", narrowed ? "auto_allow_narrowed" : null,
        allowed ? grant.id() : null, metadata);
    var command = new Command("1", "issue-" + id, "grant.issue", grant);
    return new Outputs(allowed ? Json.write(command) : null, Json.write(audit));
  }

  /** Sets the size of RocksDB's block cache. */
  public static final class SizedCache implements RocksDBConfigSetter {
    private final Cache cache = new LRUCache(CACHE_MB << 20);

    @Override
    public void setConfig(String store, Options options, Map<String, Object> settings) {
      var table = (BlockBasedTableConfig) options.tableFormatConfig();
      options.setTableFormatConfig(table.setBlockCache(cache));
    }

    @Override
    public void close(String store, Options options) {
      cache.close();
    }
  }
}
