"""Three published measures of the noise in a 40 ms frame of voice: HNR, NNE and GNE."""
