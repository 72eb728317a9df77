"""Get results and facts out: files, the warehouse feed, the notebook and SQL views."""
