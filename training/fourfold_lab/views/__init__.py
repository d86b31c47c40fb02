"""How results are shown. Each kind of result has a module that turns it into sections."""
