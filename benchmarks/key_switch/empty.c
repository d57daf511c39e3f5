#include "libempty.h"

uint32_t empty(uint32_t value) {
    return value;
}
