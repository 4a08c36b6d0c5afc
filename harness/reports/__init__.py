"""Pages, comparisons and exports of runs. They only read a run."""
