"""PostgreSQL's types, and their text and binary forms."""
