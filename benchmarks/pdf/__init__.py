"""The PDF parser and service against their targets: `python -m benchmarks.pdf`."""
