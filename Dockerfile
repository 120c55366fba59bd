FROM python:3.12-slim

ENV PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore
# requirements-pose.txt adds the pose estimator, for open surgery.
ARG REQUIREMENTS=requirements.txt
COPY $REQUIREMENTS /tmp/requirements.txt
RUN pip install --no-deps -r /tmp/requirements.txt PyNvVideoCodec==3.0.0
COPY . /tmp/source
RUN pip install --no-deps /tmp/source && rm -r /tmp/source \
    && useradd --uid 10001 --create-home surgiscore \
    && install -d -o surgiscore -m 700 /data

USER 10001
ENV SURGISCORE_DATA_DIR=/data HF_HOME=/data/weights
ENTRYPOINT ["surgiscore"]
CMD ["api", "--host", "0.0.0.0"]
