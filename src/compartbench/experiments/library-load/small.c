#include "ballast.h"
#include "libsmall.h"

BALLAST(small_ends, 100000)
