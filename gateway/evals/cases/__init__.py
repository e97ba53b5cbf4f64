"""Reading labelled cases from files and from the ledger."""
