"""Observers that send a run's metrics to an experiment tracker, when `track` names them."""
