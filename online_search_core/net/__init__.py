"""All code that opens a socket, reads or writes a file, or starts a process."""
