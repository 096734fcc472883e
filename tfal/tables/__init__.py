"""Files to typed DataFrames and back. Each column is settled once, in a ``Description``. No model is known here."""
