/* One library's instance. Included after wasm2c's output, with MODULE as the module's name. */
#include "compartbench.h"
#include "sandbox.h"

#define JOIN(a, b, c, d) JOIN_NOW(a, b, c, d)
#define JOIN_NOW(a, b, c, d) a##b##c##d
#ifdef WASM_RT_THREAD_LOCAL /* wabt 1.0.33 renamed everything */
#define EXPORT(name) JOIN(w2c_, MODULE, _, name)
#define OWN(name) JOIN(wasm2c_, MODULE, _, name)
#define INITIALIZE EXPORT(0x5Finitialize)
#define INIT_MODULE() (void)0
static JOIN(w2c_, MODULE, , ) instance;
#else
#define EXPORT(name) JOIN(Z_, MODULE, Z_, name)
#define OWN(name) JOIN(Z_, MODULE, _, name)
#define INITIALIZE EXPORT(_initialize)
#define INIT_MODULE() OWN(init_module)()
static OWN(instance_t) instance;
#endif

/* After a trap the library's memory is in doubt, so the next call gets a new instance. */
static enum { ABSENT, SOUND, TRAPPED } state;
static uint32_t space, space_size;

static __attribute__((noinline)) void renew(void) {
    if (state == TRAPPED)
        OWN(free)(&instance);
    OWN(instantiate)(&instance);
    INITIALIZE(&instance);
    space_size = 0;
    state = SOUND;
}

#define ENTER(on_trap)                                                                             \
    if (SAVE(sandbox_landing)) {                                                                   \
        state = TRAPPED;                                                                           \
        return on_trap;                                                                            \
    }                                                                                              \
    sandbox_entered = 1;                                                                           \
    if (__builtin_expect(state != SOUND, 0))                                                       \
    renew()
#define LEAVE() (sandbox_entered = 0)

static inline uint8_t *at(uint32_t offset) {
    return EXPORT(memory)(&instance)->data + offset;
}

/* Room for a call's buffers. The library chooses the place, so the place is checked. */
static inline uint32_t reserve(size_t size) {
    if (size > space_size) {
        if (size > INT32_MAX)
            cb_fail("the buffers of one call are larger than the limit of 2 GiB");
        space = EXPORT(reserve)(&instance, (uint32_t)size);
        if (!space || (uint64_t)space + size > EXPORT(memory)(&instance)->size)
            wasm_rt_trap(WASM_RT_TRAP_OOB);
        space_size = (uint32_t)size;
    }
    return space;
}

static int is_bounded(void) {
    if (state != SOUND)
        renew();
    /* This load changes nothing, so the instance stays sound. */
    if (SAVE(sandbox_landing))
        return 1;
    sandbox_entered = 1;
    cb_opaque(EXPORT(load)(&instance, (uint32_t)EXPORT(memory)(&instance)->size));
    LEAVE();
    return 0;
}

__attribute__((constructor)) static void add(void) {
    static struct sandbox sandbox = {.is_bounded = is_bounded};
    sandbox_add(&sandbox);
    INIT_MODULE();
    renew();
}
