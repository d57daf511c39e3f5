#include "label.h"
#include "liblabelled.h"

static const volatile char label[] = LABEL;

void labelled_text(void *text, size_t size) {
    for (size_t index = 0; index < size && index < LABEL_SIZE; index++)
        ((char *)text)[index] = label[index];
}
