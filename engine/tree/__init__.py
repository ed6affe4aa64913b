"""The `Tree` that every algorithm produces, and the routing, pruning and explaining of any tree."""
