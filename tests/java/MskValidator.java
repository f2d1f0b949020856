import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.net.URLDecoder;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import javax.security.auth.callback.Callback;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;

/** Takes an MSK IAM token only if it bears the Signature Version 4 of one made-up secret key. */
public class MskValidator implements AuthenticateCallbackHandler {
  private static final String SECRET = "made-up-secret";

  private record Token(String value, Set<String> scope, long lifetimeMs, String principalName, Long startTimeMs)
      implements OAuthBearerToken {}

  @Override
  public void handle(Callback[] callbacks) {
    for (Callback callback : callbacks) {
      if (callback instanceof OAuthBearerValidatorCallback validation) {
        String token = validation.tokenValue();
        if (isSigned(URI.create(new String(Base64.getUrlDecoder().decode(token), UTF_8)))) {
          validation.token(new Token(token, Set.of(), System.currentTimeMillis() + 900_000, "service", null));
        } else {
          validation.error("access_denied", null, null);
        }
      }
    }
  }

  private static boolean isSigned(URI url) {
    Map<String, String> query = new TreeMap<>();
    for (String pair : url.getRawQuery().split("&")) {
      query.put(pair.split("=")[0], pair.split("=")[1]);
    }
    String signature = query.remove("X-Amz-Signature");
    String scope = URLDecoder.decode(query.get("X-Amz-Credential"), UTF_8).split("/", 2)[1];
    boolean isForMsk = query.remove("User-Agent") != null
        && url.getHost().equals("kafka.eu-west-1.amazonaws.com")
        && scope.endsWith("/eu-west-1/kafka-cluster/aws4_request")
        && query.get("Action").equals("kafka-cluster%3AConnect");
    try {
      String sorted = query.entrySet().stream().map(Object::toString).collect(Collectors.joining("&"));
      String request = String.join("\n", "GET", "/", sorted, "host:" + url.getHost(), "", "host", sha256(""));
      byte[] key = ("AWS4" + SECRET).getBytes(UTF_8);
      for (String part : scope.split("/")) {
        key = hmac(key, part);
      }
      String signed = String.join("\n", "AWS4-HMAC-SHA256", query.get("X-Amz-Date"), scope, sha256(request));
      return isForMsk && HexFormat.of().formatHex(hmac(key, signed)).equals(signature);
    } catch (GeneralSecurityException error) {
      throw new IllegalStateException(error);
    }
  }

  private static String sha256(String text) throws GeneralSecurityException {
    return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8)));
  }

  private static byte[] hmac(byte[] key, String text) throws GeneralSecurityException {
    Mac mac = Mac.getInstance("HmacSHA256");
    mac.init(new SecretKeySpec(key, "HmacSHA256"));
    return mac.doFinal(text.getBytes(UTF_8));
  }

  @Override
  public void configure(Map<String, ?> settings, String mechanism, List<AppConfigurationEntry> entries) {}

  @Override
  public void close() {}
}
