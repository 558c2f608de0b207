"""Where records go: the log, the terminal, the web pages, metrics and MQTT."""
