# The gateway of compose.yaml: replicas that share Redis and PostgreSQL.
connections:
  typesafe:
    provider: typesafe
    api_key_env: TYPESAFE_API_KEY

workspaces:
  support:
    keys:
      - {name: helpdesk, key_env: DECIDE_API_KEY, scopes: [decide, records]}
    connections: [typesafe]
    schemas: [next-step@1, triage@1, support-desk@1]
    allow_questions: true
    budget: {usd: 50, per: month}

redis: {url_env: REDIS_URL}
ledger: {url_env: LEDGER_URL}
