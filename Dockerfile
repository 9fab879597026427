# One image for the API and both kinds of worker. Builds need nvcc, hence the devel image.
ARG BASE_IMAGE=nvidia/cuda:13.0.2-devel-ubuntu24.04
FROM $BASE_IMAGE

RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ python3-dev python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH

# torch 2.14 refuses -std=c++17, which many model-written scripts pass.
ARG TORCH_VERSION=2.11.0
# The default index has torch for CUDA 13. Choose one that has it for the CUDA of BASE_IMAGE.
ARG TORCH_INDEX_URL
RUN pip install --no-cache-dir ${TORCH_INDEX_URL:+--index-url "$TORCH_INDEX_URL"} "torch==$TORCH_VERSION"

COPY . /tmp/source
RUN pip install --no-cache-dir /tmp/source \
    && rm -rf /tmp/source \
    && useradd --uid 10001 --create-home --home-dir /data judge \
    && install --directory --owner judge /data/cache

USER 10001
ENV KERNELJUDGE_HOME=/data
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["kerneljudge"]
CMD ["serve", "--host", "0.0.0.0"]
