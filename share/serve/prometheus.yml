# For a service started with --listen 127.0.0.1:8080.
scrape_configs:
  - job_name: agent-sandbox
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:8080"]
