# Scrapes a fleet. Merge this into your own prometheus.yml, and keep the job's name.
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: voxbooth
    authorization:
      credentials_file: voxbooth-token
    # With [web] certificate_file on the booths:
    # scheme: https
    # tls_config: {ca_file: voxbooth-ca.crt}
    static_configs:
      - targets: ["booth-1.local:8080", "booth-2.local:8080"]
