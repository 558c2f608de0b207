"""The encoder, a small network that describes a whole take, and its distillation.

Only `voxbooth-train distil` imports this folder, since it needs torch.
"""
