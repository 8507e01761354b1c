"""From a plan or a completion to a verdict and a reward."""
