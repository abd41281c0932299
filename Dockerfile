FROM python:3.14-slim

# For a GPU worker: --build-arg EXTRAS=[gpu]
ARG EXTRAS=""
WORKDIR /source
COPY requirements.txt .
# torch only converts models, so its small CPU build will do.
RUN pip install --no-cache-dir --index-url https://download.pytorch.org/whl/cpu \
      --no-deps "$(grep '^torch==' requirements.txt)" \
 && pip install --no-cache-dir -r requirements.txt
COPY . .
RUN pip install --no-cache-dir ".${EXTRAS}" \
 && useradd --create-home coach \
 && install -d -o coach /data /models

USER coach
WORKDIR /data
ENV COMMCOACH_HOST=0.0.0.0 COMMCOACH_DATA_DIR=/data COMMCOACH_MODEL_DIR=/models HF_HOME=/models/hub
EXPOSE 8000
ENTRYPOINT ["commcoach"]
CMD ["serve"]
