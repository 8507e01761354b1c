"""Training algorithms. Only `radonc_algorithms.onpolicy` is public."""
