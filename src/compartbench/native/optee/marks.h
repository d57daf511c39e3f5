/* The steps inside secure storage that a marked OP-TEE core times, and how to ask for them.
 * targets/optee/marking.py puts the marks in, and marks_core.h answers. */
#ifndef CB_OPTEE_MARKS_H
#define CB_OPTEE_MARKS_H

/* A pseudo TA, which is part of the core. Its one command fills a buffer with a uint64_t for each
 * step: the nanoseconds spent in it since the boot. */
#define CB_MARKS_UUID {0xc0b3a7be, 0x9c41, 0x4e0d, {0x8f, 0x57, 0x6d, 0x1e, 0x2a, 0x90, 0xb7, 0xc4}}

enum cb_step {
    CB_CREATE_LOCK,
    CB_CREATE_DIRECTORY,
    CB_CREATE_NUMBER,
    CB_CREATE_OPEN,
    CB_CREATE_DATA,
    CB_CREATE_SYNC,
    CB_CREATE_NAME,
    CB_WRITE_LOCK,
    CB_WRITE_DIRECTORY,
    CB_WRITE_DATA,
    CB_WRITE_SYNC,
    CB_WRITE_HASH,
    CB_WRITE_COMMIT,
    CB_STEPS
};

#endif
