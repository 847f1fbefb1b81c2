# An image of the binary that you have. On Linux, with the nodes' architecture, in an empty folder:
#
#   portcullis example dockerfile > Dockerfile && cp "$(command -v portcullis)" .
#   docker build -t REGISTRY/portcullis:TAG . && docker push REGISTRY/portcullis:TAG
#   portcullis install --image REGISTRY/portcullis:TAG
#
# The base needs a C library at least as new as this machine's. Elsewhere, build a static binary from
# the repository's own Dockerfile, which needs no checkout: docker build -t REGISTRY/portcullis:TAG GIT_URL
# That image also has cue, which --kubevela-render needs and this one lacks.
ARG BASE=gcr.io/distroless/cc-debian13
FROM ${BASE}
COPY portcullis /portcullis
USER 65532:65532
EXPOSE 8443 8081
ENTRYPOINT ["/portcullis"]
