# This file has not been built: no Docker engine was at hand. scripts/release-check runs the same
# program in a bare Debian root. The build stage has no nvcc, so the image uses the CPU alone.
#   docker build -t octavo . && docker run --rm -v "$PWD":/data octavo ingest examples -o out
FROM debian:12 AS build
COPY . /octavo
RUN /octavo/scripts/release

FROM debian:12-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /octavo/dist/octavo /usr/local/bin/
# This also unpacks the program, so that no container has to.
RUN octavo models pull sentence-transformers/all-MiniLM-L6-v2
WORKDIR /data
ENTRYPOINT ["octavo"]
