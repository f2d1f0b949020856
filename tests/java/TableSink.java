import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.sink.SinkConnector;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTask;

/** Stands in for Confluent's JDBC sink, with its defaults. It appends each row to a file as JSON, or fails as that would. */
public class TableSink extends SinkConnector {
  private Map<String, String> settings;

  @Override
  public String version() {
    return "1";
  }

  @Override
  public ConfigDef config() {
    return new ConfigDef();
  }

  @Override
  public void start(Map<String, String> settings) {
    this.settings = settings;
  }

  @Override
  public Class<Appender> taskClass() {
    return Appender.class;
  }

  @Override
  public List<Map<String, String>> taskConfigs(int most) {
    return List.of(settings);
  }

  @Override
  public void stop() {}

  /** The one task. */
  public static class Appender extends SinkTask {
    private final JsonConverter json = new JsonConverter();
    private Map<String, String> settings;
    private Path file;

    @Override
    public String version() {
      return "1";
    }

    @Override
    public void start(Map<String, String> settings) {
      this.settings = settings;
      file = Path.of(settings.get("file"));
      json.configure(Map.of("schemas.enable", "false"), false);
    }

    @Override
    public void put(Collection<SinkRecord> records) {
      try {
        for (SinkRecord record : records) {
          Struct row = (Struct) record.value();
          check(record.topic(), row);
          Files.write(file, json.fromConnectData(record.topic(), row.schema(), row), StandardOpenOption.APPEND);
          Files.writeString(file, "\n", StandardOpenOption.APPEND);
        }
      } catch (IOException failure) {
        throw new UncheckedIOException(failure);
      }
    }

    private void check(String topic, Struct row) {
      String table = settings.getOrDefault("table.name.format", "${topic}").replace("${topic}", topic);
      require(!table.contains("."), "a dot in " + table + " names a schema, and there is none");
      require("true".equals(settings.get("auto.create")), "the table is missing");
      require("upsert".equals(settings.get("insert.mode")), "a record that comes again would break the key");
      require("record_value".equals(settings.get("pk.mode")), "an upsert needs a key");
      for (String column : settings.get("pk.fields").split(",")) {
        var field = row.schema().field(column);
        require(field != null && !field.schema().isOptional(), "the key's column " + column + " may be null");
      }
    }

    private static void require(boolean holds, String failure) {
      if (!holds) {
        throw new ConnectException(failure);
      }
    }

    @Override
    public void stop() {}
  }
}
