#!/bin/sh
# Numba reads a cache only where it could also write one, and the root may be read-only.
set -eu
export NUMBA_CACHE_DIR=/tmp/kernels
cp -RT /opt/kernels "$NUMBA_CACHE_DIR"
exec siameseduo "$@"
