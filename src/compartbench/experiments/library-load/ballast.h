#pragma once
#include <stdint.h>

/* Roughly the rest of the file. A trusted application carries its own C library. */
#ifdef CB_OPTEE_TA
#define OTHER_BYTES 99000
#else
#define OTHER_BYTES 40000
#endif

/* Defines a function that reads both ends of enough data to fill the file to `bytes`. */
#define BALLAST(function, bytes)                                                                   \
    static const volatile uint8_t ballast[(bytes) - OTHER_BYTES] = {                               \
        1, [(bytes) - OTHER_BYTES - 1] = 2};                                                       \
    uint32_t function(void) {                                                                      \
        return (uint32_t)ballast[0] + ballast[sizeof ballast - 1];                                 \
    }
