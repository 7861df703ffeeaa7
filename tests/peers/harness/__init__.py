"""What the peer tests and the benchmark share: running both simulators, and comparing what they store."""
