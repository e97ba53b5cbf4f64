description: Sorts a support ticket
questions:
  topic:
    type: choice
    instructions: What is the ticket about?
    options:
      billing: A charge, an invoice or a refund
      bug: The product is broken or shows an error
      account: Logging in or changing account details
      other: Something else
  tone.anger:
    type: score
    instructions: How upset is the customer?
    min_confidence: 0.4
    levels:
      1: The customer is calm
      2: The customer is annoyed
      3: The customer is furious
  tone.leaving:
    type: yesNo
    instructions: The customer says they will cancel or leave
