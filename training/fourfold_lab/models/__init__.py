"""Networks, checkpoints, SB3 zips and ONNX: all that turns a file into an agent."""
