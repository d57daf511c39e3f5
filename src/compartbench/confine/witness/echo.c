#include "libecho.h"

uint32_t echo(uint32_t value) {
    return value;
}
