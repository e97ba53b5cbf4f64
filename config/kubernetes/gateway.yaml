# The config of the Kubernetes base. Each file under ../secrets is an entry of the Secret `decide-gateway`.
connections:
  typesafe:
    provider: typesafe
    api_key_file: ../secrets/typesafe-key

admins:
  - {name: platform, key_file: ../secrets/admin-key}

workspaces:
  support:
    keys:
      - {name: helpdesk, key_file: ../secrets/support-key, scopes: [decide, feedback]}
    connections: [typesafe]
    schemas: [next-step@1, triage@1, support-desk@1]
    budget: {usd: 50, per: month}

schemas_dir: ../schemas
redis: {url_file: ../secrets/redis-url}
ledger: {url_file: ../secrets/ledger-url}
