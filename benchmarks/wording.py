"""What `improve` gains on the local model, starting from bare option names.

Each line of CASES has `state`, `gold` and the same `questions`, which are choices with described options.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import click

_PATIENCE = 600  # seconds for a decision, as a writer may share the processor


def schema_file(questions: dict[str, Any], *, described: bool) -> str:
    lines = ["questions:"]
    for name, question in questions.items():
        lines += [f"  {name}:", "    type: choice", f"    instructions: {json.dumps(question['instructions'])}"]
        options = question["criteria"].items()
        lines += ["    options:", *(f"      {it}: {json.dumps(text if described else None)}" for it, text in options)]
    return "\n".join(lines) + "\n"


@click.command(help=__doc__)
@click.argument("cases", type=click.Path(exists=True, path_type=Path))
@click.option("--writer", nargs=2, metavar="URL MODEL", help="A chat server. Default: the cases' own descriptions.")
@click.option("--rows", default=400)
@click.option("--rounds", default=3)
def main(cases: Path, writer: tuple[str, str] | None, rows: int, rounds: int) -> None:
    lines = cases.read_text().splitlines()[:rows]
    questions = json.loads(lines[0])["questions"]
    connections: dict[str, Any] = {"local": {"provider": "local", "options": {"threads": 1}}}
    if writer:
        connections["writer"] = {
            "provider": "chat",
            "base_url": writer[0],
            "model": writer[1],
            "price": {"input_per_million": 0},
            "options": {"parameters": {"max_tokens": 800, "seed": 1}},
        }
    workspace = {"keys": [], "connections": ["local"], "schemas": ["intent@1"], "timeout": _PATIENCE}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "schemas").mkdir()
        (folder / "schemas" / "intent.v1.yaml").write_text(schema_file(questions, described=False))
        (folder / "draft.yaml").write_text(schema_file(questions, described=True))
        (folder / "gateway.yaml").write_text(json.dumps({"connections": connections, "workspaces": {"it": workspace}}))
        (folder / "cases.jsonl").write_text("\n".join(lines))
        author = ["--writer", "writer", "--rounds", str(rounds)] if writer else ["--draft", folder / "draft.yaml"]
        command = ["improve", "intent", folder / "cases.jsonl", "--config", folder / "gateway.yaml", *author]
        variables = os.environ | {"DECIDE_DATA_DIR": str(folder / "data")}
        subprocess.run([sys.executable, "-m", "gateway", *command], env=variables, check=False)


if __name__ == "__main__":
    main()
