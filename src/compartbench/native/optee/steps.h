/* Asks a marked OP-TEE core where the time of secure storage goes. See marks.h. */
#ifndef CB_OPTEE_STEPS_H
#define CB_OPTEE_STEPS_H

#include "compartbench.h"
#include "marks.h"

#include <string.h>
#include <tee_client_api.h>

struct cb_steps {
    TEEC_Context context;
    TEEC_Session session;
    uint64_t spent[CB_STEPS];
};

/* Returns whether the core has the marks. */
static inline int cb_steps_open(struct cb_steps *steps) {
    const TEEC_UUID uuid = CB_MARKS_UUID;
    return TEEC_InitializeContext(NULL, &steps->context) == TEEC_SUCCESS &&
           TEEC_OpenSession(&steps->context, &steps->session, &uuid, TEEC_LOGIN_PUBLIC, NULL, NULL,
                            NULL) == TEEC_SUCCESS;
}

/* Charges what each step of `operation` took since the last call to a metric. NULL charges none. */
static inline void cb_steps_charge(struct cb_steps *steps, const char *operation) {
    static const char *const metrics[CB_STEPS] = {
        [CB_CREATE_LOCK] = "create_lock",     [CB_CREATE_DIRECTORY] = "create_directory",
        [CB_CREATE_NUMBER] = "create_number", [CB_CREATE_OPEN] = "create_open",
        [CB_CREATE_DATA] = "create_data",     [CB_CREATE_SYNC] = "create_sync",
        [CB_CREATE_NAME] = "create_name",     [CB_WRITE_LOCK] = "write_lock",
        [CB_WRITE_DIRECTORY] = "write_directory", [CB_WRITE_DATA] = "write_data",
        [CB_WRITE_SYNC] = "write_sync",       [CB_WRITE_HASH] = "write_hash",
        [CB_WRITE_COMMIT] = "write_commit",
    };
    uint64_t spent[CB_STEPS];
    TEEC_Operation call = {.paramTypes = TEEC_MEMREF_TEMP_OUTPUT};
    call.params[0].tmpref = (TEEC_TempMemoryReference){spent, sizeof spent};
    if (TEEC_InvokeCommand(&steps->session, 0, &call, NULL) != TEEC_SUCCESS)
        cb_fail("error: OP-TEE's marks are those of another release of compartbench");
    for (size_t step = 0; step < CB_STEPS; step++) {
        if (operation && strncmp(metrics[step], operation, strlen(operation)) == 0)
            cb_add_count(metrics[step], spent[step] - steps->spent[step], 1);
        steps->spent[step] = spent[step];
    }
}

#endif
