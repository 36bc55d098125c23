"""The tool `run_python`: a model's code, run apart from the machine."""
