#include "libwriter.h"

#include <unistd.h>

int64_t writer_send(int32_t end, const void *message, size_t size) {
    return write(end, message, size);
}
