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
      # Give fixed addresses, or DNS names that are in each booth's [web] allowed_hosts.
      # Prometheus's own builds cannot resolve names that end in .local.
      - targets: ["192.0.2.11:8080", "192.0.2.12:8080"]
