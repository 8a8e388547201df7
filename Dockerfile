# Both stages need the same Python at the same path: the compiled kernels are tied to it.
FROM debian:bookworm-slim AS runtime
# LightGBM links to libgomp1.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates libgomp1 python3 \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
    && useradd --uid 10001 --create-home legato
ENV PATH=/opt/legato/venv/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

FROM runtime AS build
RUN apt-get update && apt-get install --yes --no-install-recommends python3-venv
COPY . /src
RUN python3 -m venv /opt/legato/venv \
    && pip install --no-cache-dir /src \
    && pip uninstall --yes pip setuptools \
    && cd /opt/legato/venv/lib/python3*/site-packages \
    && find numba scipy -type d -name tests -prune -exec rm -rf {} +
RUN install -m 755 /src/k8s/image/entrypoint /opt/legato/entrypoint \
    && /opt/legato/entrypoint --compile-kernels

FROM runtime
COPY --from=build /opt/legato /opt/legato
ENV LEGATO_HOST=0.0.0.0 PYTHONUNBUFFERED=1
USER 10001:10001
EXPOSE 50051
ENTRYPOINT ["/opt/legato/entrypoint"]
CMD ["serve"]
