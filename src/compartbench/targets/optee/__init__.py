"""Real OP-TEE in a QEMU guest that is made from Debian's packages."""
