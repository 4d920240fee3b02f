"""Files and frames in, Flows out."""
