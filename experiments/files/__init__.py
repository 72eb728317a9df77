"""Read the tables that people bring. Nothing here needs Django or a database."""
