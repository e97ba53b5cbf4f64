# A gateway to look around in, for traffic.py. Its models are made up, so it needs no provider and no network.
# Its keys are no secret: do not copy them into a config of your own.
admins:
  - {name: demo, sha256: 2a97516c354b68848cdbd8f54a226a0a55b21ed138e207ad6c5cbb9c00aa5aea}  # the key is "demo"

connections:
  main:
    provider: fake
    model: fake-small
    retries: 0
    price: {input_per_million: 0.4}
    options:
      rules:
        - {contains: gift card, model: fake-small, error: unavailable, delay: 0.05}
        - {contains: attachment, error: unavailable, delay: 0.05}
        - {contains: expected, model: fake-small-2, value: {step: refund}, confidence: 0.82, delay: 0.05}
        - {contains: followers, model: fake-small-2, value: {verdict: spam}, confidence: 0.9, delay: 0.05}
        - {contains: charged, value: {step: refund, branch: billing}, confidence: 0.97, delay: 0.06}
        - {contains: broken, value: {step: refund, branch: delivery}, confidence: 0.87, delay: 0.09}
        - {contains: parcel, value: {step: lookup, branch: delivery}, confidence: 0.93, delay: 0.07}
        - {contains: cancel, value: {step: lookup, branch: billing}, confidence: 0.76, delay: 0.11}
        - {contains: expected, value: {step: lookup, branch: delivery}, confidence: 0.57, delay: 0.12}
        - {contains: person, value: {step: human, branch: other}, confidence: 0.99, delay: 0.04}
        - {contains: anyone, value: {step: answer, branch: other}, confidence: 0.34, delay: 0.1}
        - {contains: prize, value: {verdict: spam}, confidence: 0.98, delay: 0.04}
        - {contains: followers, value: {verdict: fine}, confidence: 0.74, delay: 0.08}
        - {contains: right now, value: {urgent: true}, confidence: 0.96}
        - {value: {step: answer, branch: other, urgent: false, verdict: fine}, confidence: 0.95, delay: 0.05}
  backup:
    provider: fake
    model: fake-small
    retries: 0
    price: {input_per_million: 0.5}
    options:
      rules:
        - {contains: attachment, error: unavailable, delay: 0.05}
        - {value: {step: answer, branch: billing, urgent: false}, confidence: 0.91, delay: 0.12}
  big:
    provider: fake
    model: fake-large
    price: {input_per_million: 5}
    options:
      rules:
        - {contains: expected, value: {step: refund}, confidence: 0.92, delay: 0.35}
        - {value: {step: human}, confidence: 0.55, delay: 0.3}

workspaces:
  support:
    keys:
      - {name: helpdesk, sha256: a18603086e5bdf9df88ccc9f5a083fed093e819976e87456b74dafcbd7011114, scopes: [decide, records]}  # "support"
    connections: [main, backup]
    schemas: [next-step@1, support-desk@1]
    allow_questions: true
    record_state: true
    budget: {usd: 1, per: day}
    escalate: {connection: big, schemas: [next-step]}
    handoff: {schemas: [support-desk]}
    audit: {rate: 0.4}
    rollouts:
      next-step: {mode: shadow, share: 0.5, version: 2, model: fake-small-2}
  forum:
    keys:
      - {name: moderator, sha256: 4eb41a2a9dfe70722ee4671a6d1fcc6921c26cc8bcb54e5632f5e7d740352940, scopes: [decide, records]}  # "forum"
    connections: [main]
    schemas: [moderation@1]
    record_state: true
    budget: {usd: 0.25, per: day}
    audit: {rate: 0.4}
    rollouts:
      moderation: {mode: canary, share: 0.25, model: fake-small-2}
