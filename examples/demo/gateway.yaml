# The gateway of run.py. Its models are made up, so it needs no provider and no network.
# Each key is the same as its name, so do not copy them into a config of your own.
connections:
  small:
    provider: fake
    model: fake-small
    price: {input_per_million: 0.4}
    options:
      rules:
        - {contains: charged twice, value: {topic: double_charge}, confidence: 0.99}
        - {contains: where is, value: {topic: track_order}, confidence: 0.97}
        - {contains: password, value: {topic: account_access}, confidence: 0.93}
        - {contains: broken, value: {topic: damaged_item}, confidence: 0.86}
        - {contains: cancel, value: {topic: cancel_order}, confidence: 0.76}
        - {contains: expected, value: {topic: damaged_item}, confidence: 0.55}
        - {value: {topic: track_order, branch: delivery}, confidence: 0.35}
  large:
    provider: fake
    model: fake-large
    price: {input_per_million: 5}
    options:
      rules:
        - {contains: charged twice, value: {topic: double_charge}, confidence: 0.99}
        - {contains: has not come, value: {topic: track_order}, confidence: 0.99}
        - {contains: where is my invoice, value: {topic: invoice}, confidence: 0.98}
        - {contains: password, value: {topic: account_access}, confidence: 0.99}
        - {contains: arrived broken, value: {topic: damaged_item}, confidence: 0.97}
        - {contains: cancel order, value: {topic: cancel_order}, confidence: 0.95}
        - {contains: send it back, value: {topic: return_item}, confidence: 0.92}
        - {value: {topic: track_order}, confidence: 0.4}

workspaces:
  shop:
    keys:
      - {name: demo, sha256: 2a97516c354b68848cdbd8f54a226a0a55b21ed138e207ad6c5cbb9c00aa5aea, scopes: [decide, records]}
      - {name: scripted-reviewer-1, sha256: eaaaeb499c09b92e7ea3d27dbfe6d4eed065afe1e0c19004d97af718b898b9d5, scopes: [review]}
      - {name: scripted-reviewer-2, sha256: 39e18d7d4f255ed1299994485eb7a325f3aa6f88ee5f62a6c470f56648be73d3, scopes: [review]}
    connections: [small]
    schemas: [ticket@1, chat-desk@1]
    escalate: {connection: large, schemas: [ticket]}
    handoff: {within: 1800}
    audit: {rate: 0.1, max_rate: 0.8}
