"""Pictures that stand alone: laid out here as plain shapes, which a writer turns into a file."""
