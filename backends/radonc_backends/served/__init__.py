"""What the backends share whose engine is a server in an environment of its own."""
