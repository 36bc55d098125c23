"""The programs that listen on a port: the API of `serve`, and the viewer."""
