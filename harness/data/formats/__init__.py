"""File formats, each read as rows, records or sentences. `harness.data.tables` chooses among them."""
