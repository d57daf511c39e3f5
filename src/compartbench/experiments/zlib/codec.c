#include "libcodec.h"

#include <string.h>
#include <zlib.h>

/* Little text, so that a sample has enough iterations to be cut into turns. */
enum { TEXT_SIZE = 16 << 10, WORDS = 1000, LONGEST_WORD = 9, LEVEL = 6 };

static unsigned char text[TEXT_SIZE];
static unsigned char packed[TEXT_SIZE];
static unsigned char restored[TEXT_SIZE];

static uint32_t next_random(uint32_t *state) {
    *state = *state * 1664525U + 1013904223U;
    return *state >> 8;
}

/* Made-up words, of which some are common and most are rare, as in prose. */
static void write_text(void) {
    uint32_t state = 1;
    size_t length = 0;
    while (length + LONGEST_WORD < TEXT_SIZE) {
        uint32_t among = 1 + next_random(&state) % WORDS;
        uint32_t word = next_random(&state) % among;
        for (uint32_t letters = 2 + word % (LONGEST_WORD - 1); letters > 0; letters--)
            text[length++] = (unsigned char)('a' + next_random(&word) % 26);
        text[length++] = ' ';
    }
}

/* The CRC of the compressed bytes, or zero if the text did not come back. */
uint64_t codec_round_trip(void) {
    uLongf packed_size = sizeof packed;
    uLongf restored_size = sizeof restored;
    if (!text[0])
        write_text();
    memset(restored, 0, sizeof restored);
    if (compress2(packed, &packed_size, text, sizeof text, LEVEL) != Z_OK ||
        uncompress(restored, &restored_size, packed, packed_size) != Z_OK ||
        memcmp(text, restored, sizeof text) != 0)
        return 0;
    return crc32(0, packed, (uInt)packed_size);
}
