"""Reading labelled cases from files."""
