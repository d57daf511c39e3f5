/* What the generated stubs need of client.c. */
#ifndef CB_OPTEE_CLIENT_H
#define CB_OPTEE_CLIENT_H

#include "optee.h"
#include "protocol.h"

#include <tee_client_api.h>

struct cb_ta {
    const char *name, *file, *storage, *wiped;
    TEEC_UUID uuid;
    const struct cb_ta_function *functions;
    struct cb_ta_state {
        int is_loaded, has_answered;
        TEEC_Session session;
        TEEC_SharedMemory block;
        struct cb_ta *next;
    } state;
};

void cb_ta_register(struct cb_ta *ta);
/* If the TA crashes, sets cb_library_fault and returns zero. The next call gets a fresh TA. */
uint64_t cb_ta_call(struct cb_ta *ta, uint32_t command, const struct cb_ta_argument *arguments);

#endif
