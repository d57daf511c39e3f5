/* The normal world's side of a library that lives in a trusted application (TA). */
#include "client.h"
#include "compartbench.h"

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static TEEC_Context context;
static int is_connected;
static struct cb_ta *known;

/* A client that is killed while OP-TEE waits for the supplicant can make the whole secure world
 * panic (seen with 4.5). So we ask the supervisor for SIGTERM, and end only between calls. */
static volatile sig_atomic_t is_inside, must_end;

static void end_between_calls(int number) {
    must_end = 1;
    if (!is_inside)
        _exit(128 + number);
}

static uint32_t returned(uint32_t result) {
    is_inside = 0;
    if (must_end)
        end_between_calls(SIGTERM);
    return result;
}

#define UNDISTURBED(call) (is_inside = 1, returned(call))

static const char *meaning(uint32_t result) {
    switch (result) {
    case TEEC_ERROR_OUT_OF_MEMORY:
        return "the secure world is out of memory; use fewer instances or a smaller optee.heap";
    case TEEC_ERROR_BUSY:
        return "the secure world is out of threads; use fewer instances";
    case TEEC_ERROR_ITEM_NOT_FOUND:
        return "tee-supplicant did not find it; check optee.ta_folder";
    case TEEC_ERROR_SECURITY:
        return "OP-TEE refused its signature; optee.key must be the key that this device trusts";
    case TEEC_ERROR_TARGET_DEAD:
        return "it crashed, and OP-TEE ended it";
    case TEEC_ERROR_COMMUNICATION:
        return "OP-TEE cannot reach tee-supplicant; is that running?";
    case TEEC_ERROR_BAD_FORMAT:
        return "OP-TEE cannot run it; optee.dev_kit must come from this device's build";
    default:
        return "see the secure world's console";
    }
}

void cb_ta_require(const struct cb_ta *ta, uint32_t result) {
    if (result != TEEC_SUCCESS)
        cb_fail("error %#x from the TA '%s': %s", result, ta->name, meaning(result));
}

/* A child gets TAs of its own. Closing the inherited sessions would end its parent's. */
static void forget_after_fork(void) {
    for (struct cb_ta *ta = known; ta; ta = ta->state.next) {
        ta->state.is_loaded = ta->state.has_answered = 0;
        ta->state.block = (TEEC_SharedMemory){0};
    }
    is_connected = 0;
}

void cb_ta_register(struct cb_ta *ta) {
    if (!known)
        pthread_atfork(NULL, NULL, forget_after_fork);
    ta->state.next = known;
    known = ta;
}

static void open_driver(void) {
    if (!is_connected) {
        sigaction(SIGTERM,
                  &(struct sigaction){.sa_handler = end_between_calls, .sa_flags = SA_RESTART}, NULL);
        cb_say("stop", "gently");
    }
    if (!is_connected && TEEC_InitializeContext(NULL, &context) != TEEC_SUCCESS)
        cb_fail("error: cannot open OP-TEE's driver: /dev/tee0 %s",
                access("/dev/tee0", F_OK) ? "does not exist" : "refuses this user");
    is_connected = 1;
}

uint32_t cb_ta_load(struct cb_ta *ta) {
    if (ta->state.is_loaded)
        return TEEC_SUCCESS;
    open_driver();
    uint32_t result = UNDISTURBED(TEEC_OpenSession(&context, &ta->state.session, &ta->uuid,
                                                   TEEC_LOGIN_PUBLIC, NULL, NULL, NULL));
    ta->state.is_loaded = result == TEEC_SUCCESS;
    return result;
}

void cb_ta_unload(struct cb_ta *ta) {
    if (ta->state.is_loaded)
        TEEC_CloseSession(&ta->state.session);
    ta->state.is_loaded = 0;
}

void cb_ta_erase(struct cb_ta *ta) {
    cb_ta_require(ta, cb_ta_load(ta));
    cb_ta_require(ta, TEEC_InvokeCommand(&ta->state.session, CB_TA_ERASE, NULL, NULL));
}

int cb_ta_wipe_storage(const struct cb_ta *ta) {
    if (!*ta->wiped)
        return 0;
    DIR *folder = opendir(ta->wiped);
    cb_require(folder != NULL, "opening optee.wipe_folder");
    /* A folder without OP-TEE's directory is empty, or is not the one that was meant. */
    int is_storage = unlinkat(dirfd(folder), "dirf.db", 0) == 0;
    for (const struct dirent *entry; is_storage && (entry = readdir(folder));)
        if (!entry->d_name[strspn(entry->d_name, "0123456789abcdef")])
            cb_require(unlinkat(dirfd(folder), entry->d_name, 0) == 0, "wiping secure storage");
    closedir(folder);
    return is_storage;
}

uint64_t cb_ta_largest_heap(struct cb_ta *ta) {
    TEEC_Operation operation = {.paramTypes = TEEC_VALUE_OUTPUT};
    cb_ta_require(ta, cb_ta_load(ta));
    cb_ta_require(ta, TEEC_InvokeCommand(&ta->state.session, CB_TA_LARGEST_HEAP, &operation, NULL));
    return (uint64_t)operation.params[0].value.a + operation.params[0].value.b;
}

const char *cb_ta_file(const struct cb_ta *ta) {
    return ta->file;
}

const char *cb_ta_storage(const struct cb_ta *ta) {
    return ta->storage;
}

/* One block serves all calls: registering memory would cost two more world switches each time. */
void *cb_ta_shared(struct cb_ta *ta, size_t size) {
    TEEC_SharedMemory *block = &ta->state.block;
    size = CB_TA_HEADER + (size_t)cb_ta_padded(size);
    if (block->size < size) {
        open_driver();
        if (block->size)
            TEEC_ReleaseSharedMemory(block);
        *block = (TEEC_SharedMemory){.size = size, .flags = TEEC_MEM_INPUT | TEEC_MEM_OUTPUT};
        if (TEEC_AllocateSharedMemory(&context, block) != TEEC_SUCCESS)
            cb_fail("error: OP-TEE is out of memory to share %zu bytes with the TA '%s'", size,
                    ta->name);
    }
    return (char *)block->buffer + CB_TA_HEADER;
}

static void copy_buffers(char *place, const char *shape, const struct cb_ta_argument *arguments,
                         int is_return) {
    for (; *shape; shape++, arguments++) {
        size_t size = *shape == 's' ? 0 : (size_t)arguments->word;
        if (size && arguments->buffer != place && !is_return)
            memcpy(place, arguments->buffer, size);
        if (size && arguments->buffer != place && is_return && *shape == 'o')
            memcpy(arguments->buffer, place, size);
        place += cb_ta_padded(size);
    }
}

static char *fill_block(struct cb_ta *ta, const char *shape, const struct cb_ta_argument *arguments,
                        TEEC_Parameter *parameter) {
    size_t size = 0;
    for (size_t index = 0; shape[index]; index++)
        size += shape[index] == 's' ? 0 : (size_t)cb_ta_padded(arguments[index].word);
    char *buffers = cb_ta_shared(ta, size);
    for (size_t index = 0; shape[index]; index++)
        ((uint64_t *)ta->state.block.buffer)[index] = arguments[index].word;
    copy_buffers(buffers, shape, arguments, 0);
    parameter->memref = (TEEC_RegisteredMemoryReference){.parent = &ta->state.block,
                                                         .size = CB_TA_HEADER + size};
    return buffers;
}

uint64_t cb_ta_call(struct cb_ta *ta, uint32_t command, const struct cb_ta_argument *arguments) {
    const struct cb_ta_function *function = &ta->functions[command];
    TEEC_Operation operation = {.paramTypes = cb_ta_types(function, TEEC_MEMREF_PARTIAL_INOUT)};
    char *buffers = NULL;
    cb_ta_require(ta, cb_ta_load(ta));
    if (cb_ta_needs_block(function->shape))
        buffers = fill_block(ta, function->shape, arguments, &operation.params[1]);
    else
        for (size_t index = 0; function->shape[index]; index++)
            operation.params[index].value = (TEEC_Value){
                .a = (uint32_t)(arguments[index].word >> 32), .b = (uint32_t)arguments[index].word};
    uint32_t result = UNDISTURBED(TEEC_InvokeCommand(&ta->state.session, command, &operation, NULL));
    if (result == TEEC_ERROR_TARGET_DEAD) {
        cb_library_fault = "the TA crashed, and OP-TEE ended it";
        fprintf(stderr, "error: %s\n", cb_library_fault);
        cb_ta_unload(ta);
        return 0;
    }
    cb_ta_require(ta, result);
    ta->state.has_answered = 1;
    if (buffers)
        copy_buffers(buffers, function->shape, arguments, 1);
    return (uint64_t)operation.params[0].value.a << 32 | operation.params[0].value.b;
}

/* A probe gives its evidence before its attempt, so a TA that was not yet called will do. */
const char *cb_linked_evidence(void) {
    static char evidence[320];
    char system[200] = "";
    struct cb_ta *ta = known;
    while (ta->state.next && !ta->state.has_answered)
        ta = ta->state.next;
    TEEC_Operation operation = {.paramTypes = TEEC_MEMREF_TEMP_OUTPUT};
    operation.params[0].tmpref = (TEEC_TempMemoryReference){system, sizeof system - 1};
    cb_ta_require(ta, cb_ta_load(ta));
    cb_ta_require(ta, TEEC_InvokeCommand(&ta->state.session, CB_TA_DESCRIBE, &operation, NULL));
    snprintf(evidence, sizeof evidence, "a TA answered from %s", system);
    return evidence;
}
