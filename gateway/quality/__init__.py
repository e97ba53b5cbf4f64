"""How often answers are wrong: the statistics that evals, audits, rollouts and the console share."""
