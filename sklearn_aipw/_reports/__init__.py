"""Tables, diagnostics, warnings and the summary. They only read a finished analysis."""
