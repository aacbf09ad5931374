# From the repository's root: docker build -f deploy/Dockerfile -t siameseduo .
# It needs BuildKit, the default since Docker 23, which sets TARGETARCH.

# The full image, for its C compiler.
FROM python:3.11-bookworm AS build
ENV VIRTUAL_ENV=/opt/siameseduo UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /source
RUN pip install --no-cache-dir 'uv>=0.9,<1' && uv venv --python python3 $VIRTUAL_ENV
COPY pyproject.toml uv.lock ./
# Such as --build-arg EXTRAS="river torch". A worker with default settings needs none.
ARG EXTRAS=""
RUN extras=$(for extra in $EXTRAS; do echo "--extra $extra"; done) \
 && uv export --quiet --frozen --no-dev --no-emit-project $extras --prune torch -o locked.txt \
 && uv export --quiet --frozen --no-dev --no-emit-project $extras --no-hashes -o versions.txt \
 && uv pip install -r locked.txt
# The locked version of torch, but without CUDA's gigabytes.
RUN if grep -q '^torch==' versions.txt; then uv pip install --torch-backend cpu -c versions.txt torch; fi
COPY . .
RUN uv pip install --no-deps .

# Kernels are compiled for a family of processors, so that they serve on other machines too.
FROM python:3.11-slim-bookworm AS amd64
ENV NUMBA_CPU_NAME=x86-64-v3

FROM python:3.11-slim-bookworm AS arm64
ENV NUMBA_CPU_NAME=generic

FROM ${TARGETARCH}
ENV PATH=/opt/siameseduo/bin:$PATH NUMBA_CPU_FEATURES="" OMP_NUM_THREADS=1 HOME=/tmp
COPY --from=build /opt/siameseduo /opt/siameseduo
COPY deploy/compile_kernels.py deploy/entrypoint.sh /opt/
RUN NUMBA_CACHE_DIR=/opt/kernels python /opt/compile_kernels.py && chmod -R a+rX /opt/kernels
USER 10001:10001
ENV SIAMESEDUO_WEB=0.0.0.0:6066
EXPOSE 6066
HEALTHCHECK --interval=10s --start-period=60s \
  CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:6066/readyz')"]
ENTRYPOINT ["sh", "/opt/entrypoint.sh"]
CMD ["worker"]
