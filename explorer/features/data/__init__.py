"""The Data page: how the file was read, what is predicted, and which rows are held out."""
