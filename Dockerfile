# The full image has the C compiler that builds the native executor.
FROM python:3.14 AS build

ENV PATH=/opt/backprop/bin:$PATH
WORKDIR /source
# Copy the requirements first, so that a code change does not invalidate the dependency layer.
COPY requirements-postgres.txt ./
RUN python -m venv /opt/backprop && pip install --no-cache-dir --requirement requirements-postgres.txt
COPY pyproject.toml setup.py README.md ./
COPY app app
COPY docs docs
COPY static static
COPY templates templates
RUN pip install --no-cache-dir --no-deps .

FROM python:3.14-slim

ENV PATH=/opt/backprop/bin:$PATH \
    BACKPROP_HOST=0.0.0.0 \
    BACKPROP_DATA_DIR=/data \
    BACKPROP_COMMAND="docker compose exec playground backprop-playground" \
    PYTHONUNBUFFERED=1

COPY --from=build /opt/backprop /opt/backprop

# Image data sets to bundle outside the /data volume: --build-arg IMAGES="mnist fashion_mnist".
ARG IMAGES=""
RUN for name in $IMAGES; do backprop-playground fetch "$name" --data-dir /opt/backprop/share/backprop-playground || exit 1; done

RUN useradd --system --uid 10001 backprop && install --directory --owner backprop /data
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=5s --start-period=15s \
    CMD ["python", "-c", "import http.client, os, sys; connection = http.client.HTTPConnection('127.0.0.1', int(os.environ.get('BACKPROP_PORT', 8000))); connection.request('GET', '/healthz'); sys.exit(connection.getresponse().status != 200)"]
# Exec form: the server receives SIGTERM directly and saves every session before it exits.
CMD ["backprop-playground", "serve"]
