"""The saved model format: JSON that is read without running any code.

Its records are declared here, apart from the classes that they restore, so that those classes can
change while old files still open. `envelope.py` reads and writes a versioned file, `model_file.py`
holds `save` and `load`, and the other modules hold the records of each kind of model.
"""
