"""How a decision is kept in the tables, the search index and the totals."""
