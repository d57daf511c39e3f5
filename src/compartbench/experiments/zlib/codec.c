#include "libcodec.h"

#include <stdbool.h>
#include <string.h>
#include <zlib.h>

/* Little text, so that a sample has enough iterations to be cut into turns. */
enum { TEXT_SIZE = 16 << 10, WORDS = 1000, LONGEST_WORD = 9, LEVEL = 6 };

static unsigned char text[TEXT_SIZE];
static unsigned char packed[TEXT_SIZE];
static unsigned char restored[TEXT_SIZE];
static z_stream packer;
static z_stream unpacker;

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

/* The streams are kept. With new ones each time, glibc hands their memory back to the kernel, and
 * the page faults that follow take a third of the time: any other allocator then looks fast. */
static bool start_streams(void) {
    if (packer.state)
        return deflateReset(&packer) == Z_OK && inflateReset(&unpacker) == Z_OK;
    write_text();
    return inflateInit(&unpacker) == Z_OK && deflateInit(&packer, LEVEL) == Z_OK;
}

static void aim(z_stream *stream, unsigned char *from, uLong size, unsigned char *to) {
    stream->next_in = from;
    stream->avail_in = (uInt)size;
    stream->next_out = to;
    stream->avail_out = TEXT_SIZE;
}

/* The CRC of the compressed bytes, or zero if the text did not come back. */
uint64_t codec_round_trip(void) {
    if (!start_streams())
        return 0;
    aim(&packer, text, sizeof text, packed);
    if (deflate(&packer, Z_FINISH) != Z_STREAM_END)
        return 0;
    memset(restored, 0, sizeof restored);
    aim(&unpacker, packed, packer.total_out, restored);
    if (inflate(&unpacker, Z_FINISH) != Z_STREAM_END || memcmp(text, restored, sizeof text) != 0)
        return 0;
    return crc32(0, packed, (uInt)packer.total_out);
}
