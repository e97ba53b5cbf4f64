# Two fake models that go by keywords, so that `eval`, `calibrate` and `batch` can be tried with no key.
schemas_dir: ../schemas

connections:
  cheap:
    provider: fake
    model: cheap
    price: {input_per_million: 0.04}
    options:
      rules:
        - {contains: refund, value: {step: refund}}
        - {contains: money, value: {step: refund}}
        - {contains: order, value: {step: lookup}}
        - {contains: do you, value: {step: answer}}
        - {contains: person, value: {step: human}}
        - {contains: speak, value: {step: human}}
        - {value: {step: answer}, confidence: 0.4}
        - {value: {urgent: false}}
  strong:
    provider: fake
    model: strong
    price: {input_per_million: 2}
    options:
      rules:
        - {contains: refund, value: {step: refund}}
        - {contains: money, value: {step: refund}}
        - {contains: order, value: {step: lookup}}
        - {contains: speak, value: {step: human}}
        - {contains: agent, value: {step: human}}
        - {contains: "?", value: {step: answer}}
        - {value: {step: human, urgent: false}}

workspaces:
  support:
    keys: []
    connections: [cheap]
    schemas: [next-step@1, support-desk@1]
    escalate: {connection: strong}
