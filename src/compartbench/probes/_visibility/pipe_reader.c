#include "libreader.h"

#include <unistd.h>

int64_t reader_receive(int32_t end, void *message, size_t room) {
    return read(end, message, room);
}
