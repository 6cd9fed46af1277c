"""Triangle meshes: topology, trees, and the evidence that tells a fault from a touch."""
