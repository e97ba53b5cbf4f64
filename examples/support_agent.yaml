# A gateway for support_agent.py with no provider. Its fake model is unsure of every message but one about a refund.
schemas_dir: ../config/schemas

connections:
  fake:
    provider: fake
    options:
      rules:
        - {contains: refund, value: {branch: billing, step: refund, urgent: false}}
        - {value: {step: lookup, urgent: false}}
        - {value: {branch: other}, confidence: 0.3}

workspaces:
  support:
    keys: [{name: agent, key_env: DECIDE_API_KEY, scopes: [decide, records]}]
    connections: [fake]
    schemas: [support-desk@1, next-step@1]
    handoff: {schemas: [support-desk]}
    webhooks:
      - {url_env: AGENT_HOOK, secret_env: AGENT_HOOK_SECRET, events: ["handoff.*"]}
