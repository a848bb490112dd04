FROM python:3.11-slim-bookworm

# Go and etcd's source are for the fuzzer's etcd target, and curl is for the health checks.
ARG MORE_PACKAGES=""
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl golang-etcd-server-dev golang-go \
        $MORE_PACKAGES \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /usr/src/labproof
COPY requirements/runtime.txt ./
RUN pip install --no-cache-dir --requirement runtime.txt
COPY pyproject.toml README.md ./
COPY shared shared
COPY services services
RUN pip install --no-cache-dir --no-deps .

RUN useradd --uid 10001 --create-home labproof
USER 10001
WORKDIR /home/labproof
ENTRYPOINT ["labproof"]
