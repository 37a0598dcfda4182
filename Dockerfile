FROM rust:1.95-alpine AS build
RUN apk add --no-cache bash curl musl-dev
WORKDIR /source
COPY scripts scripts
RUN scripts/tools /out
COPY . .
RUN cargo install --locked --profile published --path . --root /out

FROM alpine:3.22
# A mounted checkout belongs to another user, which git refuses by default.
RUN apk add --no-cache ca-certificates git openssh-client \
    && git config --system safe.directory '*' \
    && adduser -D -u 10001 kubevet \
    && install -d -o kubevet /home/kubevet/.cache /home/kubevet/.cache/kubevet
COPY --from=build /out/bin/ /usr/local/bin/
USER 10001
WORKDIR /work
ENTRYPOINT ["kubevet"]
