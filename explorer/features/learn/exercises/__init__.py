"""The exercises on the Learn page: choosing or setting one, handing it in, and marking it."""
