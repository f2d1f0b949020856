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
import org.apache.kafka.common.security.oauthbearer.internals.unsecured.OAuthBearerUnsecuredJws;

/**
 * Takes an unsigned JWT, or an MSK IAM token that bears the Signature Version 4 of one made-up secret key, until it expires.
 * As on MSK, a role's session name is part of the principal. A made-up session token is "NAME/SECOND+=", with its expiry.
 */
public class TokenValidator implements AuthenticateCallbackHandler {
  private static final String SECRET = "made-up-secret";

  private record Token(String value, Set<String> scope, long lifetimeMs, String principalName, Long startTimeMs)
      implements OAuthBearerToken {}

  @Override
  public void handle(Callback[] callbacks) {
    for (Callback callback : callbacks) {
      if (callback instanceof OAuthBearerValidatorCallback validation) {
        String value = validation.tokenValue();
        Token token = value.contains(".") ? readJwt(value) : readMskToken(value);
        if (token == null) {
          validation.error("access_denied", null, null);
        } else if (token.lifetimeMs() <= System.currentTimeMillis()) {
          System.out.println("An expired token was shown by " + token.principalName());
          validation.error("expired", null, null);
        } else {
          validation.token(token);
        }
      }
    }
  }

  private static Token readJwt(String value) {
    var jwt = new OAuthBearerUnsecuredJws(value, "sub", "scope");
    return new Token(value, Set.of(), jwt.lifetimeMs(), jwt.principalName(), null);
  }

  private static Token readMskToken(String value) {
    URI url = URI.create(new String(Base64.getUrlDecoder().decode(value), UTF_8));
    Map<String, String> query = new TreeMap<>();
    for (String pair : url.getRawQuery().split("&")) {
      query.put(pair.split("=")[0], pair.split("=")[1]);
    }
    String[] session = URLDecoder.decode(query.get("X-Amz-Security-Token"), UTF_8).split("[/+]");
    return isSigned(url, query) ? new Token(value, Set.of(), Long.parseLong(session[1]) * 1000, session[0], null) : null;
  }

  private static boolean isSigned(URI url, Map<String, String> query) {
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
