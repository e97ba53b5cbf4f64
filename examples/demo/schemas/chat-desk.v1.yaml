description: Sends a chat to the right desk
branches:
  billing: Charges, invoices and refunds
  delivery: Late, lost or damaged parcels
  account: Signing in, and personal details
  other: Anything else
default: other
min_confidence: 0.8
on_low_confidence: ask_human
