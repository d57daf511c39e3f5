/* The object store of store.h, as the secure storage of a trusted application. */
#include <tee_internal_api.h>

static TEE_ObjectHandle object;

static int64_t checked(TEE_Result result, size_t amount) {
    return result == TEE_SUCCESS ? (int64_t)amount : -(int64_t)result;
}

static inline int64_t object_use(const char *path __unused, size_t size __unused) {
    return 0;
}

static inline int64_t object_open(uint32_t number, int is_new) {
    const uint32_t access =
        TEE_DATA_FLAG_ACCESS_READ | TEE_DATA_FLAG_ACCESS_WRITE | TEE_DATA_FLAG_ACCESS_WRITE_META;
    char name[NAME_SIZE];
    name_object(name, number);
    if (is_new)
        return checked(TEE_CreatePersistentObject(TEE_STORAGE_PRIVATE, name, strlen(name), access,
                                                  TEE_HANDLE_NULL, NULL, 0, &object),
                       0);
    return checked(
        TEE_OpenPersistentObject(TEE_STORAGE_PRIVATE, name, strlen(name), access, &object), 0);
}

static inline int64_t object_write(const void *bytes, size_t size) {
    return checked(TEE_WriteObjectData(object, bytes, size), size);
}

static inline int64_t object_read(void *bytes, size_t size) {
    size_t count = 0;
    TEE_Result result = TEE_ReadObjectData(object, bytes, size, &count);
    return checked(result, count);
}

static inline int64_t object_rewind(void) {
    return checked(TEE_SeekObjectData(object, 0, TEE_DATA_SEEK_SET), 0);
}

static inline int64_t object_rename(uint32_t number) {
    char name[NAME_SIZE];
    name_object(name, number);
    return checked(TEE_RenamePersistentObject(object, name, strlen(name)), 0);
}

static inline int64_t object_total_size(void) {
    TEE_ObjectEnumHandle objects;
    size_t total = 0;
    TEE_Result result = TEE_AllocatePersistentObjectEnumerator(&objects);
    if (result != TEE_SUCCESS)
        return checked(result, 0);
    result = TEE_StartPersistentObjectEnumerator(objects, TEE_STORAGE_PRIVATE);
    while (result == TEE_SUCCESS) {
        char name[TEE_OBJECT_ID_MAX_LEN];
        size_t length = sizeof name;
        TEE_ObjectInfo info;
        result = TEE_GetNextPersistentObject(objects, &info, name, &length);
        total += result == TEE_SUCCESS ? info.dataSize : 0;
    }
    TEE_FreePersistentObjectEnumerator(objects);
    return checked(result == TEE_ERROR_ITEM_NOT_FOUND ? TEE_SUCCESS : result, total);
}

static inline int64_t object_close(void) {
    TEE_CloseObject(object);
    return 0;
}

static inline int64_t object_delete(void) {
    return checked(TEE_CloseAndDeletePersistentObject1(object), 0);
}
