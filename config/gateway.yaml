# A gateway for two teams. docs/configuration.md explains every key.
connections:
  typesafe:
    provider: typesafe
    api_key_env: TYPESAFE_API_KEY
  openrouter:
    provider: openrouter
    api_key_env: OPENROUTER_API_KEY
    options: {provider: {zdr: true}}

admins:
  - {name: platform, key_env: ADMIN_KEY}

workspaces:
  support:
    keys:
      - {name: helpdesk, key_env: SUPPORT_KEY, scopes: [decide, records]}
    connections: [typesafe, openrouter]
    schemas: [next-step@1, triage@1, support-desk@1]
    budget: {usd: 50, per: month}
    redact: {kinds: [email, phone, card, iban], phone_region: GB}
    audit: {rate: 0.02}
    state_retention_days: 30
  agents:
    keys:
      - {name: assistant, key_env: AGENTS_KEY, scopes: [decide, records]}
    connections: [typesafe, openrouter]
    allow_questions: true
    rate_limit: {requests_per_second: 20, burst: 100}
    budget: {usd: 2, per: day}
