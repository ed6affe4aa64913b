"""The multiway grower and its algorithms: ID3, C4.5 and CHAID."""
