# From the project's root: docker build -f deploy/Dockerfile -t dextro:0.1.0 .
FROM python:3.12-slim

WORKDIR /src
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY dextro dextro
RUN pip install --no-cache-dir -c requirements.lock ".[s3]" \
    && useradd --create-home --uid 1000 dextro \
    && install -d -o dextro /data

USER 1000
WORKDIR /data
ENV DEXTRO_CACHE=/data/cache
CMD ["dextro", "demo"]
