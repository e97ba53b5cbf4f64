description: Sends a conversation to the right desk
branches:
  billing: Charges, invoices and refunds
  delivery: Late, lost or damaged parcels
  other: Anything else
default: other
min_confidence: 0.5
on_low_confidence: ask_human
