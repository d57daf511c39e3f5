"""The kernel's surface: which system calls still reach the kernel from inside a wall."""
