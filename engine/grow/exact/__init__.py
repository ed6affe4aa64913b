"""The exact grower, which grows a binary tree in a kernel from columns that are sorted once."""
