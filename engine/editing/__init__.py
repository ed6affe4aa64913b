"""Changing a fitted tree by hand or by pruning, as steps that can be saved and replayed."""
