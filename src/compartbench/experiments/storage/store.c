#define _GNU_SOURCE
#include "store.h"
#include "libstore.h"

int64_t store_use(const void *folder_name, size_t size) {
    return object_use(folder_name, size);
}

int64_t store_create(uint32_t number) {
    return object_open(number, 1);
}

int64_t store_open(uint32_t number) {
    return object_open(number, 0);
}

int64_t store_write(const void *bytes, size_t size, uint32_t chunk) {
    size_t done = 0;
    while (done < size) {
        int64_t count =
            object_write((const char *)bytes + done, size - done < chunk ? size - done : chunk);
        if (count <= 0)
            return count;
        done += (size_t)count;
    }
    return (int64_t)done;
}

int64_t store_read(void *bytes, size_t size, uint32_t chunk) {
    size_t done = 0;
    while (done < size) {
        int64_t count = object_read((char *)bytes + done, size - done < chunk ? size - done : chunk);
        if (count <= 0)
            return count;
        done += (size_t)count;
    }
    return (int64_t)done;
}

int64_t store_rewind(void) {
    return object_rewind();
}

int64_t store_rename(uint32_t number) {
    return object_rename(number);
}

int64_t store_iterate(void) {
    return object_total_size();
}

int64_t store_close(void) {
    return object_close();
}

int64_t store_delete(void) {
    return object_delete();
}
