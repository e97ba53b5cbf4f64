global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

scrape_configs:
  - job_name: decide-gateway
    # Each replica is scraped by itself, never through the load balancer.
    dns_sd_configs:
      - {names: [gateway], type: A, port: 8400}
    # With `metrics_key_env` in the gateway's config:
    # authorization: {credentials_file: /run/secrets/metrics_key}
