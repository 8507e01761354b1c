"""OncoSim's three environments, with its dynamics and rewards, faults included, so that its figures carry over."""
