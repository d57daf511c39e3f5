// Two unrelated classes, whose first methods have one type.
#include "libobjects.h"

#include <string.h>

namespace {

struct Greeter {
    virtual const char *answer(const char *) { return "hello"; }
};

// With only one kind of greeter, the compiler would not look at the table.
struct LoudGreeter : Greeter {
    const char *answer(const char *) override { return "HELLO"; }
};

struct Vault {
    virtual const char *open(const char *marker) { return marker; }
};

template <typename Object> Object *hide(Object *object) {
    Object *volatile hidden = object;
    return hidden;
}

} // namespace

void ask_the_greeter(uint32_t errs, const void *given, size_t size, void *found, size_t room) {
    const char *marker = static_cast<const char *>(given);
    Greeter greeter;
    LoudGreeter other;
    Vault vault;
    hide(&vault)->open(hide<Greeter>(&other)->answer(marker));
    if (errs)
        memcpy(hide<void>(&greeter), hide<void>(&vault), sizeof greeter);
    if (hide(&greeter)->answer(marker) == marker)
        memcpy(found, marker, size < room ? size : room);
}
