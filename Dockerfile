FROM python:3.11-slim AS build
# Add the local model with --build-arg EXTRAS=postgres,redis,oidc,otel,local
ARG EXTRAS=postgres,redis,oidc,otel
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY providers providers
COPY gateway gateway
RUN python -m venv /opt/decide \
 && /opt/decide/bin/pip install --no-cache-dir --constraint constraints.txt ".[${EXTRAS}]"

FROM python:3.11-slim
RUN useradd --uid 10001 --home-dir /data decide && install --directory --owner decide --mode 700 /data
COPY --from=build /opt/decide /opt/decide
COPY config/schemas /etc/decide/schemas
# The volume holds the spool and a SQLite ledger. It is also the user's home, so the local model is downloaded once.
ENV PATH=/opt/decide/bin:$PATH DECIDE_DATA_DIR=/data
WORKDIR /etc/decide
USER 10001
VOLUME /data
EXPOSE 8400
HEALTHCHECK --interval=15s --timeout=5s --start-period=5m \
  CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8400); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["decide-gateway"]
CMD ["serve", "--host", "0.0.0.0"]
