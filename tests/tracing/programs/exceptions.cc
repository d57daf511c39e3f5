#include "work.h"

#include <stdexcept>

static int fail(int) {
    throw std::runtime_error("caught");
}

int main() {
    for (int index = 0; index < 5; index++)
        try {
            call_back(fail, index);
        } catch (const std::exception &error) {
            puts(error.what());
        }
}
