"""What attempts a claim. The harness loads each by name, and none imports another."""
