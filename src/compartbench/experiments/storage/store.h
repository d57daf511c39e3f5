/* Numbered objects for a library, one of which is open: secure storage in a trusted application,
 * and files elsewhere. A negative result is an errno or a TEE_Result, negated. */
#ifndef CB_STORE_H
#define CB_STORE_H

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define NAME_PREFIX "object-"
enum { NAME_SIZE = 24 };

static inline void name_object(char name[NAME_SIZE], uint32_t number) {
    snprintf(name, NAME_SIZE, NAME_PREFIX "%u", (unsigned)number);
}

#ifdef CB_OPTEE_TA
#include "store_secure.h"
#else
#include "store_files.h"
#endif

#endif
