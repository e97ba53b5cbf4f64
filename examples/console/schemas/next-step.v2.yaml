description: Picks a support agent's next move
max_error: 0.05
questions:
  step:
    type: choice
    instructions: What does this customer need first?
    options:
      refund: They want their money back
      lookup: They ask where an order is
      cancel: They want to stop an order
      answer: They ask about products, shops or policies
      human: They want to talk to a person
  urgent:
    type: yesNo
    instructions: The customer needs help right away
