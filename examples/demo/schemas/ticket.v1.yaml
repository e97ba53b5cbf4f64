description: Finds the topic of a support ticket
max_error: 0.05
min_confidence: auto
questions:
  topic:
    type: choice
    instructions: What is this ticket about?
    options:
      track_order: They ask where an order is
      cancel_order: They want to stop an order
      return_item: They want to send something back
      damaged_item: Something arrived damaged
      double_charge: They paid more than once
      invoice: They need an invoice
      account_access: They cannot sign in
      other: Anything else
