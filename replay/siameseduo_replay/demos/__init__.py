"""What `siameseduo demo` starts and watches."""
