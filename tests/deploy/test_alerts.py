"""promtool accepts the rules, and each alert fires on its own trouble and on nothing else."""

import subprocess

import pytest
import yaml

from tests.deploy.manifests import K8S
from tests.support.redis_server import require

RULES = K8S / "monitoring" / "alerts.yaml"
CALLS = (
    'rpc_server_call_duration_seconds_count{rpc_method="legato.v1.QoeService/Predict",rpc_response_status_code="%s"}'
)
WITHIN = 'rpc_server_call_duration_seconds_bucket{rpc_method="legato.v1.QoeService/Predict",le="%s"}'
WRITES = 'legato_store_duration_seconds_count{db_operation_name="write",legato_outcome="%s"}'
SCORES = 'legato_predicted_score_%s{legato_score="recorded_paced"}'
BACKEND_SCORES = 'legato_backend_score_%s{legato_backend="%s"}'
REVISED = 'legato_backend_points_total{legato_backend="%s",legato_points="%s"}'
# One sample a minute, for three hours. A+BxN is A, then N steps of B.
HEALTHY = {
    "legato_workers": "1+0x180",
    "legato_store_available": "1+0x180",
    "legato_worker_restarts_total": "0+0x180",
    'legato_model_info{legato_model_version="a"}': "1+0x180",
    **{f'legato_calls_total{{legato_stage="{stage}"}}': "0+150x180" for stage in ("received", "accepted")},
    CALLS % "OK": "0+100x180",
    CALLS % "INVALID_ARGUMENT": "0+50x180",
    **{WITHIN % bound: "0+100x180" for bound in ("0.01", "1", "+Inf")},
    WRITES % "ok": "0+100x180",
    SCORES % "count": "0+100x180",
    SCORES % "sum": "0+400x180",
    # A backend that is always poor raises no alert.
    **{BACKEND_SCORES % ("count", backend): "0+10x180" for backend in ("good", "poor")},
    BACKEND_SCORES % ("sum", "good"): "0+40x180",
    BACKEND_SCORES % ("sum", "poor"): "0+20x180",
    **{REVISED % (backend, way): "0+0x180" for backend in ("good", "poor") for way in ("raised", "lowered")},
}
TROUBLES = {
    "LegatoDown": {"legato_workers": "1+0x100"},
    "LegatoStoreUnavailable": {"legato_store_available": "0 1 " * 91},
    "LegatoStoreRefusingWrites": {WRITES % "error": "0+10x180"},
    "LegatoCallsFailing": {CALLS % "INTERNAL": "0+5x180"},
    "LegatoShedding": {'legato_calls_total{legato_stage="received"}': "0+155x180"},
    "LegatoSlow": {WITHIN % "0.01": "0+90x180"},
    "LegatoWorkersRestarting": {"legato_worker_restarts_total": "0+1x180"},
    "LegatoModelsDiffer": {'legato_model_info{legato_model_version="b"}': "1+0x180"},
    "LegatoPredictedScoresFell": {SCORES % "sum": "0+400x130 52300+300x49"},
    # Neither the fall in its first scores nor the late changes would be enough alone.
    "LegatoBackendScoreFell": {
        BACKEND_SCORES % ("sum", "good"): "0+40x130 5238+38x49",
        REVISED % ("good", "lowered"): "0+0x130 2+2x49",
    },
}


def promtool(*arguments):
    require("promtool")
    done = subprocess.run(["promtool", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_rules_are_valid_and_all_are_tried_here():
    promtool("check", "rules", RULES)
    assert {rule["alert"] for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]} == set(TROUBLES)


@pytest.mark.parametrize("alert", [None, *TROUBLES])
def test_what_fires(alert, tmp_path):
    series = [
        {"series": name, "values": values.strip()} for name, values in (HEALTHY | TROUBLES.get(alert, {})).items()
    ]
    firing = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "180m",
        "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else [],
    }
    case = {"interval": "1m", "input_series": series, "promql_expr_test": [firing]}
    (tmp_path / "test.yaml").write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": [case]}))
    promtool("test", "rules", tmp_path / "test.yaml")
