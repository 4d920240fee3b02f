"""The public verbs and the results they return."""
