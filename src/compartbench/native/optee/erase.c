/* Usage: erase UUID. Has one of our TAs delete what it stored, when a run is over. */
#include "protocol.h"

#include <stdlib.h>
#include <tee_client_api.h>

/* Takes the next `digits` hexadecimal digits, and the dash after them. */
static uint32_t take(const char **text, size_t digits) {
    char field[9] = "";
    memcpy(field, *text, digits);
    *text += digits + ((*text)[digits] == '-');
    return (uint32_t)strtoul(field, NULL, 16);
}

int main(int argc, char **argv) {
    TEEC_Context context;
    TEEC_Session session;
    TEEC_UUID uuid;
    if (argc != 2 || strlen(argv[1]) != 36)
        return 2;
    const char *text = argv[1];
    uuid.timeLow = take(&text, 8);
    uuid.timeMid = (uint16_t)take(&text, 4);
    uuid.timeHiAndVersion = (uint16_t)take(&text, 4);
    for (size_t index = 0; index < sizeof uuid.clockSeqAndNode; index++)
        uuid.clockSeqAndNode[index] = (uint8_t)take(&text, 2);
    return TEEC_InitializeContext(NULL, &context) != TEEC_SUCCESS ||
           TEEC_OpenSession(&context, &session, &uuid, TEEC_LOGIN_PUBLIC, NULL, NULL, NULL) !=
               TEEC_SUCCESS ||
           TEEC_InvokeCommand(&session, CB_TA_ERASE, NULL, NULL) != TEEC_SUCCESS;
}
