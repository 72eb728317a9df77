FROM python:3.15-slim AS build
RUN python -m venv /opt/oddson
ENV PATH=/opt/oddson/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /source
COPY requirements.txt .
RUN pip install --requirement requirements.txt
COPY . .
RUN pip install --no-deps .

FROM python:3.15-slim
RUN useradd --uid 10001 --no-create-home oddson && install -d -o oddson -g oddson -m 700 /data
COPY --from=build /opt/oddson /opt/oddson
ENV PATH=/opt/oddson/bin:$PATH ODDSON_DATA_DIR=/data PYTHONUNBUFFERED=1
USER oddson
WORKDIR /data
VOLUME /data
EXPOSE 8000
CMD ["oddson", "serve", "--host", "0.0.0.0"]
