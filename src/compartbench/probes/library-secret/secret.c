#include "secret.h"
#include "libsecret.h"

#include <string.h>
#ifdef CB_OPTEE_TA
#include <tee_internal_api.h>
#endif

static char secret[SECRET_SIZE];

/* A TA has randomness of its own. Other libraries may have no system call, and use the seed. */
uint64_t secret_make(uint64_t seed) {
    memcpy(secret, TAG, TAG_SIZE);
    for (int index = TAG_SIZE; index < SECRET_SIZE; index++) {
#ifdef CB_OPTEE_TA
        TEE_GenerateRandom(&seed, sizeof seed);
#endif
        seed = seed * UINT64_C(6364136223846793005) + 1;
        secret[index] = (char)('A' + (seed >> 59));
    }
    return hash_of(secret);
}

void secret_leak(void *copy, size_t room) {
    memcpy(copy, secret, room < SECRET_SIZE ? room : SECRET_SIZE);
}
