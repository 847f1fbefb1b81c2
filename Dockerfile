# Two static binaries in an otherwise empty image: ours, and cue for --kubevela-render.
# scripts/release assembles the image without a container engine, and reads its files and settings from the last stage.
FROM golang:1.25-alpine AS cue
ARG CUE_VERSION=0.15.1
RUN CGO_ENABLED=0 go install -trimpath -ldflags="-s -w" cuelang.org/go/cmd/cue@v${CUE_VERSION} \
    && cp /go/pkg/mod/cuelang.org/go@v${CUE_VERSION}/LICENSE /LICENSE.cue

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
COPY --from=cue /go/bin/cue /LICENSE.cue /
ENV PORTCULLIS_CUE=/cue
USER 65532:65532
EXPOSE 8443 8081
ENTRYPOINT ["/portcullis"]
