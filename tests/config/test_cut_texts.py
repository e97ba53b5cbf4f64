import pytest

from gateway.config.files import Files
from gateway.config.problems import Findings
from gateway.config.schema_files import load_schemas

SCHEMA = """#a comment
min_confidence: 0.9 #tuned
questions: #all of them
  item:
    type: choice #one
    instructions: Which product?  # a comment
    options:
      toaster: "Recall #11" #quoted
      {}
      other: None of these
"""


@pytest.mark.parametrize(
    ("line", "cut"),
    [
        ("kettle: Recall #12, the kettle", "#12, the kettle"),
        ("kettle: Recall # 12", "# 12"),
        ("kettle: #1 in sales", "#1 in sales"),
        ("model: Posts tagged #kettle", "#kettle"),
        ("kettle: Written in C#", None),
    ],
)
def test_a_text_that_a_comment_cuts_short_gets_a_warning(tmp_path, line, cut):
    (tmp_path / "shop.v1.yaml").write_text(SCHEMA.format(line))
    findings = Findings()
    assert load_schemas(tmp_path, Files(), findings, 10)["shop@1"]
    assert [f"line 9: {cut!r} is read as a comment" in it for it in findings.warnings] == [True] * bool(cut)
