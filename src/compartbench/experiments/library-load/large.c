#include "ballast.h"
#include "liblarge.h"

BALLAST(large_ends, 500000)
