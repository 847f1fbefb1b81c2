# One static binary in an otherwise empty image.
FROM rust:1.95-alpine AS build
RUN apk add --no-cache build-base ca-certificates
WORKDIR /source
COPY Cargo.toml Cargo.lock LICENSE README.md ./
COPY crates crates
RUN cargo build --release --locked --package portcullis

FROM scratch
# For a kubeconfig that names no authority of its own.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /source/target/release/portcullis /portcullis
COPY --from=build /source/LICENSE /LICENSE
USER 65532:65532
EXPOSE 8443 8081
ENTRYPOINT ["/portcullis"]
