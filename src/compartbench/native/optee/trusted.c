/* The entry points of a TA that holds one library. Nothing from the normal world is trusted. */
#include "protocol.h"

#include <stdio.h>
#include <tee_internal_api.h>
#include <tee_internal_api_extensions.h>

extern const size_t ta_heap_size;
extern const struct cb_ta_function cb_ta_functions[];
extern const uint32_t cb_ta_function_count;

TEE_Result TA_CreateEntryPoint(void) {
    return TEE_SUCCESS;
}

void TA_DestroyEntryPoint(void) {}

TEE_Result TA_OpenSessionEntryPoint(uint32_t types __unused, TEE_Param params[4] __unused,
                                    void **session __unused) {
    return TEE_SUCCESS;
}

void TA_CloseSessionEntryPoint(void *session __unused) {}

/* Only a trusted OS can answer these questions, so the answer is the mechanism's evidence. */
static TEE_Result describe(uint32_t types, TEE_Param params[4]) {
    char system[64];
    char version[128];
    size_t size = sizeof system;
    if (types != TEE_PARAM_TYPE_MEMREF_OUTPUT)
        return TEE_ERROR_BAD_PARAMETERS;
    TEE_Result result =
        TEE_GetPropertyAsString(TEE_PROPSET_TEE_IMPLEMENTATION, "gpd.tee.description", system, &size);
    size = sizeof version;
    if (result == TEE_SUCCESS)
        result = TEE_GetPropertyAsString(TEE_PROPSET_TEE_IMPLEMENTATION,
                                         "gpd.tee.trustedos.implementation.version", version, &size);
    if (result == TEE_SUCCESS)
        snprintf(params[0].memref.buffer, params[0].memref.size, "%s %s", system, version);
    return result;
}

/* Storage is private to a TA, so this reaches no object but ours. */
static TEE_Result erase(void) {
    TEE_ObjectEnumHandle objects;
    TEE_ObjectHandle filler;
    /* A kill in the middle of a creation leaves a file that no object owns. The next object gets
     * that file, and takes it along when it is deleted. */
    if (TEE_CreatePersistentObject(TEE_STORAGE_PRIVATE, "filler", 6, TEE_DATA_FLAG_ACCESS_READ,
                                   TEE_HANDLE_NULL, NULL, 0, &filler) == TEE_SUCCESS)
        TEE_CloseObject(filler);
    TEE_Result result = TEE_AllocatePersistentObjectEnumerator(&objects);
    if (result != TEE_SUCCESS)
        return result;
    while ((result = TEE_StartPersistentObjectEnumerator(objects, TEE_STORAGE_PRIVATE)) ==
           TEE_SUCCESS) {
        char name[TEE_OBJECT_ID_MAX_LEN];
        size_t length = sizeof name;
        TEE_ObjectInfo info;
        TEE_ObjectHandle object;
        result = TEE_GetNextPersistentObject(objects, &info, name, &length);
        if (result == TEE_SUCCESS)
            result = TEE_OpenPersistentObject(TEE_STORAGE_PRIVATE, name, length,
                                              TEE_DATA_FLAG_ACCESS_WRITE_META, &object);
        if (result == TEE_SUCCESS)
            result = TEE_CloseAndDeletePersistentObject1(object);
        if (result != TEE_SUCCESS)
            break;
    }
    TEE_FreePersistentObjectEnumerator(objects);
    return result == TEE_ERROR_ITEM_NOT_FOUND ? TEE_SUCCESS : result;
}

/* A heap's size is signed into its TA. But OP-TEE maps further blocks from the same pool, so a
 * search among those finds the largest heap with no new TA for each guess. */
static TEE_Result largest_heap(uint32_t types, TEE_Param params[4]) {
    enum { PAGE = 4096 };
    uint32_t found = 0;
    if (types != TEE_PARAM_TYPE_VALUE_OUTPUT)
        return TEE_ERROR_BAD_PARAMETERS;
    for (uint32_t more = UINT32_C(1) << 30; more >= PAGE; more /= 2) {
        volatile uint8_t *block = tee_map_zi(found + more, 0);
        if (!block)
            continue;
        found += more;
        block[0] = block[found - 1] = 1;
        TEE_Result result = tee_unmap((void *)block, found);
        if (result != TEE_SUCCESS)
            return result;
    }
    params[0].value.a = (uint32_t)ta_heap_size;
    params[0].value.b = found;
    return TEE_SUCCESS;
}

static TEE_Result read_block(const char *shape, uint8_t *block, size_t size,
                             struct cb_ta_argument *arguments) {
    uint64_t words[CB_TA_ARGUMENTS];
    if (!block || size < CB_TA_HEADER)
        return TEE_ERROR_BAD_PARAMETERS;
    /* A private copy, because the normal world can change the block after we check it. */
    for (size_t index = 0; shape[index]; index++)
        words[index] = ((const volatile uint64_t *)(void *)block)[index];
    uint64_t offset = CB_TA_HEADER;
    for (size_t index = 0; shape[index]; index++) {
        arguments[index].word = words[index];
        if (shape[index] == 's')
            continue;
        if (offset > size || words[index] > size - offset)
            return TEE_ERROR_BAD_PARAMETERS;
        arguments[index].buffer = block + offset;
        offset += cb_ta_padded(words[index]);
    }
    return TEE_SUCCESS;
}

TEE_Result TA_InvokeCommandEntryPoint(void *session __unused, uint32_t command, uint32_t types,
                                      TEE_Param params[4]) {
    struct cb_ta_argument arguments[CB_TA_ARGUMENTS];
    if (command == CB_TA_DESCRIBE)
        return describe(types, params);
    if (command == CB_TA_ERASE)
        return erase();
    if (command == CB_TA_LARGEST_HEAP)
        return largest_heap(types, params);
    if (command >= cb_ta_function_count)
        return TEE_ERROR_NOT_SUPPORTED;
    const struct cb_ta_function *function = &cb_ta_functions[command];
    if (types != cb_ta_types(function, CB_TA_BLOCK))
        return TEE_ERROR_BAD_PARAMETERS;
    if (cb_ta_needs_block(function->shape)) {
        TEE_Result result =
            read_block(function->shape, params[1].memref.buffer, params[1].memref.size, arguments);
        if (result != TEE_SUCCESS)
            return result;
    } else {
        for (size_t index = 0; function->shape[index]; index++)
            arguments[index].word = (uint64_t)params[index].value.a << 32 | params[index].value.b;
    }
    uint64_t result = function->run(arguments);
    if (function->has_result) {
        params[0].value.a = (uint32_t)(result >> 32);
        params[0].value.b = (uint32_t)result;
    }
    return TEE_SUCCESS;
}
