"""What the command line tells someone who is new to it."""


def test_rollouts_are_read_without_any_key(site):
    site.configure(rollouts={"next-step": {"mode": "shadow", "share": 1, "model": "jev-1.13.0"}})
    del site.environment["PROVIDER_KEY"]
    (site.folder / "support.key").unlink()
    shown = site.run("rollouts")
    assert shown.code == 0 and "next-step in support: a shadow" in shown.stdout, shown.stderr
