"""What all compiled code stands on: native memory, the meter, the C kernels and system calls."""
