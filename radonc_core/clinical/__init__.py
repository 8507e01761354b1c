"""The clinical model: patients, guidelines and plans. Sites use it through `radonc_core.guideline`."""
