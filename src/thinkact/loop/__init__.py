"""Think, act and observe. Start reading at `react.py`."""
