"""Tables, workbooks, reports and model files."""
