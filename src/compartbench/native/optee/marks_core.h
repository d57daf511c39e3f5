/* Included by OP-TEE's core/tee/tee_ree_fs.c, once that is marked. */
#include "marks.h"

#include <arm.h>
#include <kernel/pseudo_ta.h>
#include <kernel/spinlock.h>
#include <string.h>

static uint64_t cb_spent[CB_STEPS];
static unsigned int cb_spent_lock = SPINLOCK_UNLOCK;

struct cb_mark {
    enum cb_step step;
    uint64_t ticks;
};

static void cb_end_step(const struct cb_mark *mark) {
    uint64_t ticks = barrier_read_counter_timer() - mark->ticks;
    uint32_t exceptions = cpu_spin_lock_xsave(&cb_spent_lock);
    cb_spent[mark->step] += ticks * 1000000000U / read_cntfrq();
    cpu_spin_unlock_xrestore(&cb_spent_lock, exceptions);
}

/* Calls the function, and charges its time to the step. It may return a value or none. */
#define CB_TIMED(step, function, ...)                                                              \
    (__extension__({                                                                               \
        struct cb_mark mark __attribute__((cleanup(cb_end_step))) = {                              \
            step, barrier_read_counter_timer()};                                                   \
        function(__VA_ARGS__);                                                                     \
    }))

static TEE_Result cb_tell_steps(void *session __unused, uint32_t command __unused, uint32_t types,
                                TEE_Param params[TEE_NUM_PARAMS]) {
    uint64_t spent[CB_STEPS];
    uint32_t exceptions = 0;
    if (types != TEE_PARAM_TYPE_MEMREF_OUTPUT || !params[0].memref.buffer ||
        params[0].memref.size != sizeof spent)
        return TEE_ERROR_BAD_PARAMETERS;
    exceptions = cpu_spin_lock_xsave(&cb_spent_lock);
    memcpy(spent, cb_spent, sizeof spent);
    cpu_spin_unlock_xrestore(&cb_spent_lock, exceptions);
    memcpy(params[0].memref.buffer, spent, sizeof spent);
    return TEE_SUCCESS;
}

pseudo_ta_register(.uuid = CB_MARKS_UUID, .name = "compartbench marks", .flags = PTA_DEFAULT_FLAGS,
                   .invoke_command_entry_point = cb_tell_steps);
