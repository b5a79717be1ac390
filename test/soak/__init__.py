"""Many CA rotations under traffic and random faults: `make soak`."""
