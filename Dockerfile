FROM rust:1.95-bookworm AS build
# Without libcurl's headers, librdkafka builds with no OIDC and does not say so.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libcurl4-openssl-dev libssl-dev pkg-config \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /src
COPY . .
ARG PROFILE=release
# scripts/test-image runs the last line of this step.
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo install --locked --path . --profile "$PROFILE" --root out && strip out/bin/precedent

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates libssl3 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 65532 --user-group --home-dir /var/lib/precedent --shell /usr/sbin/nologin precedent \
    && install -d -o precedent -g precedent /var/lib/precedent
COPY --from=build /src/out/bin/precedent /usr/local/bin/precedent
# The defaults are loopback and the working directory, and neither suits a container.
ENV PRECEDENT_HTTP=0.0.0.0:9464 PRECEDENT_STATE_DIR=/var/lib/precedent
USER 65532:65532
WORKDIR /var/lib/precedent
EXPOSE 9464
ENTRYPOINT ["precedent"]
CMD ["run"]
