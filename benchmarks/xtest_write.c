/* Usage: xtest_write BYTES. Runs one row of `xtest -t benchmark 1001`, and prints its milliseconds.
 * The work and the timing are those of xtest's own TA. The whole table takes minutes. */
#include <stdio.h>
#include <stdlib.h>
#include <tee_client_api.h>

enum { WRITE = 1, CHUNK = 1024 };

int main(int argc, char **argv) {
    const TEEC_UUID uuid = {
        0xf157cda0, 0x550c, 0x11e5, {0xa6, 0xfa, 0x00, 0x02, 0xa5, 0xd5, 0xc5, 0x1b}};
    TEEC_Context context;
    TEEC_Session session;
    TEEC_Operation operation = {.paramTypes = TEEC_PARAM_TYPES(TEEC_VALUE_INPUT, TEEC_VALUE_INPUT,
                                                               TEEC_VALUE_OUTPUT, TEEC_NONE)};
    if (argc != 2)
        return 2;
    operation.params[0].value = (TEEC_Value){(uint32_t)strtoul(argv[1], NULL, 10), CHUNK};
    if (TEEC_InitializeContext(NULL, &context) ||
        TEEC_OpenSession(&context, &session, &uuid, TEEC_LOGIN_PUBLIC, NULL, NULL, NULL) ||
        TEEC_InvokeCommand(&session, WRITE, &operation, NULL))
        return 1;
    printf("%u\n", operation.params[2].value.a);
    return 0;
}
