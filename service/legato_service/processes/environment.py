"""A worker's environment variables, for libraries that read them as they load."""

import os

import grpc

_REQUIRED = {
    # These libraries start a thread per core of the host as they load, whatever the CPU limit.
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"),
    # By default glibc spreads threads over many heaps, and none reuses what another has freed. As new users turn
    # the cache over, Python reallocates its 6 MB hash table on whichever thread is calling, so each would grow by it.
    "MALLOC_ARENA_MAX": "1",
}
# gRPC then runs its size, HTTP, compression and TLS filters as one, and refuses a call for a third less CPU.
_FUSED_FILTERS = {"GRPC_EXPERIMENTS": "fuse_filters"}
# gRPC calls that an experiment, so it is left off in releases older than the one that the tests run on.
_FUSED_FROM_GRPCIO = (1, 86)


def worker_environment() -> dict[str, str]:
    release = tuple(map(int, grpc.__version__.split(".")[:2]))
    defaults = _FUSED_FILTERS if release >= _FUSED_FROM_GRPCIO else {}
    return {**defaults, **os.environ, **_REQUIRED}
