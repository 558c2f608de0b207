"""Where results are shown: the terminal, the web pages, metrics and MQTT."""
