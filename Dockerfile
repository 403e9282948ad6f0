FROM python:3.13-slim AS build
RUN python -m venv /opt/harvest
COPY . /source
RUN /opt/harvest/bin/pip install --no-cache-dir "/source[postgres]"

FROM python:3.13-slim
RUN useradd --uid 10001 --no-create-home harvest && install -d -o harvest /data /var/cache/harvest
COPY --from=build /opt/harvest /opt/harvest
ENV PATH=/opt/harvest/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/harvest \
    HF_HOME=/var/cache/harvest/models \
    HARVEST_HOST=0.0.0.0 \
    HARVEST_PORT=8000 \
    HARVEST_DATABASE=sqlite:////data/harvest.db
USER 10001
# Fetching the default encoder and compiling the kernels now spares every new container the wait.
RUN python -c "from harvest.text.encoders import load; from harvest.wire import DEFAULT_ENCODER; load(DEFAULT_ENCODER)"
RUN python -c "from service.warmup import warm_up; warm_up()"
# numba reads only a cache that it could write to, so with --read-only that too has to be a volume.
VOLUME /data /var/cache/harvest
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD python -c "import http.client as h; c = h.HTTPConnection('127.0.0.1', $HARVEST_PORT); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"
ENTRYPOINT ["harvest"]
CMD ["serve"]
