# docker compose -f saved_models/compose.yaml up
services:
  nmt:
    image: tensorflow/serving:2.20.0
    command:
      - --model_config_file=/models/models.config
      - --rest_api_timeout_in_ms=120000 # by default, the server ends a REST request after 30 seconds
      - --enable_batching=true
      - --batching_parameters_file=/models/batching.config
    volumes:
      - .:/models:ro
    # The server has no authentication, so only this machine may reach it.
    ports:
      - 127.0.0.1:8500:8500 # gRPC
      - 127.0.0.1:8501:8501 # REST
    # docs/benchmarks.md has the effect of these.
    environment:
      TF_NUM_INTRAOP_THREADS: "1"
      TF_ENABLE_ONEDNN_OPTS: "1"
      ONEDNN_PRIMITIVE_CACHE_CAPACITY: "2048" # with more, long sentences take the server past 2 GB
      MALLOC_MMAP_THRESHOLD_: "1073741824"
      MALLOC_TRIM_THRESHOLD_: "2147483647"
      MALLOC_TOP_PAD_: "268435456"
