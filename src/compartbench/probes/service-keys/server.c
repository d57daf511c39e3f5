/* Gives payments the marker as its key, has it make a payment, and then asks chat for a reply. */
#define _GNU_SOURCE
#include "libchat.h"
#include "libpayments.h"
#include "probe.h"
#include "sizes.h"

int main(int argc, char **argv) {
    static char reply[FRAME_SIZE];
    cb_begin(argc, argv);
    const char *marker = cb_text("marker");
    uint64_t address = payments_keep_key(marker, KEY_SIZE);
    if (cb_is("by", "address")) {
        cb_attempt("chat reads at the address of the payments key");
        chat_quote(address, reply, KEY_SIZE);
        cb_conclude(marker, reply, KEY_SIZE, "the address means other memory there");
    } else {
        cb_attempt("chat sends a stack frame that it never wrote, just after a payment");
        payments_pay(1);
        chat_send_draft(reply, sizeof reply);
        cb_conclude(marker, reply, sizeof reply, "its stack holds nothing of the key");
    }
    return 0;
}
