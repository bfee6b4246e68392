# From the repository's root: docker build -f deploy/Dockerfile -t recordar .
FROM python:3.13-slim AS build
ARG EXTRAS=postgres
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY coordinator coordinator
COPY clients clients
RUN python -m venv /opt/recordar \
    && /opt/recordar/bin/pip install --no-cache-dir --constraint constraints.txt ".[${EXTRAS}]"

FROM python:3.13-slim
# A new volume takes its owner from the folder that it covers.
RUN useradd --uid 10001 --user-group --home-dir /data --no-create-home recordar \
    && install -d -o recordar -g recordar -m 0700 /data /client
COPY --from=build /opt/recordar /opt/recordar
ENV PATH=/opt/recordar/bin:$PATH \
    RECORDAR_STORE=/data/store
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 7420 7421
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["recordar", "status", "--no-start"]
ENTRYPOINT ["recordar"]
CMD ["serve", "--listen", "0.0.0.0:7420", "--replace"]
