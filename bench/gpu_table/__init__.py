"""What `opt -O1` and `opt -O2` gain on a GPU, beside the ceiling with no block barriers at all."""
