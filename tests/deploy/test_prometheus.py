import json
import re
import subprocess
from pathlib import Path

from tests.support.rigs import need_program

DEPLOY = Path(__file__).parents[2] / "deploy"
PROMETHEUS = DEPLOY / "prometheus"


def promtool(*arguments):
    subprocess.run([need_program("promtool"), *arguments], check=True)


def test_every_alert_is_tested_and_passes():
    alerts = re.findall(r"alert: (\w+)", (PROMETHEUS / "alerts.yml").read_text())
    assert alerts == re.findall(r"alertname: (\w+)", (PROMETHEUS / "alerts_test.yml").read_text())
    promtool("test", "rules", PROMETHEUS / "alerts_test.yml")


def test_the_example_configuration_is_valid():
    promtool("check", "config", "--syntax-only", PROMETHEUS / "prometheus.yml")


def test_the_dashboards_queries_parse(tmp_path):
    panels = json.loads((DEPLOY / "grafana" / "fleet.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    rules = [
        {"record": f"query{number}", "expr": re.sub(r"\$__\w+", "5m", query)}
        for number, query in enumerate(queries)
    ]
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": [{"name": "all", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "rules.yml")
