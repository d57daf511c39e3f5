/* What a program may ask of its trusted applications (TAs), where CB_OPTEE is defined. A program
 * that only calls its libraries needs none of this. The TA of the library NAME is cb_ta_NAME. */
#ifndef CB_OPTEE_H
#define CB_OPTEE_H

#include <stddef.h>
#include <stdint.h>

struct cb_ta;

/* TEEC_ERROR_SECURITY: the result of loading a TA whose signature does not hold. */
#define CB_TA_SECURITY UINT32_C(0xffff000f)

/* Opens a session, which loads the TA. The first call into a library does this by itself. */
uint32_t cb_ta_load(struct cb_ta *ta);
void cb_ta_unload(struct cb_ta *ta);
/* Ends the program with the meaning of `result`, unless that is success. */
void cb_ta_require(const struct cb_ta *ta, uint32_t result);

/* Shared memory that reaches the TA without a copy, when passed as a call's first buffer. It
 * lasts until a call needs more room. */
void *cb_ta_shared(struct cb_ta *ta, size_t size);

/* Deletes all that the TA has stored. This is also done when a run ends, however it ends. */
void cb_ta_erase(struct cb_ta *ta);

/* Destroys the secure storage of all TAs, if the setting wipe_folder allows that. Returns whether
 * it did. OP-TEE must have closed its directory. */
int cb_ta_wipe_storage(const struct cb_ta *ta);

/* The bytes of the TA's heap, and of the largest block that it can get besides, right now. */
uint64_t cb_ta_largest_heap(struct cb_ta *ta);

/* The signed file from which the supplicant loads the TA. */
const char *cb_ta_file(const struct cb_ta *ta);
/* The folder of the supplicant's files, or empty if the user named none. */
const char *cb_ta_storage(const struct cb_ta *ta);

#endif
