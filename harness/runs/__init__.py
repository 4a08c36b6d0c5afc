"""The run directory: its journal, its files and their loader."""
