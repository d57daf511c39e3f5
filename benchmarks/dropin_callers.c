/* dropin_callers deflate|parse|once FILE: ordinary callers of zlib and Expat. */
#include <expat.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

enum { CHUNK = 64 << 10 };
static unsigned char input[CHUNK], output[CHUNK];

static unsigned long deflated_size(FILE *file) {
    z_stream stream = {0};
    deflateInit(&stream, Z_DEFAULT_COMPRESSION);
    for (int last = 0; !last;) {
        stream.avail_in = (unsigned)fread(input, 1, CHUNK, file);
        stream.next_in = input;
        last = stream.avail_in < CHUNK;
        do {
            stream.next_out = output;
            stream.avail_out = CHUNK;
            deflate(&stream, last ? Z_FINISH : Z_NO_FLUSH);
        } while (!stream.avail_out);
    }
    deflateEnd(&stream);
    return stream.total_out;
}

static void on_start(void *sum, const char *name, const char **attributes) {
    *(unsigned long *)sum += strlen(name) + (*attributes ? strlen(attributes[1]) : 0);
}

static void on_end(void *sum, const char *name) { *(unsigned long *)sum += strlen(name); }

static void on_text(void *sum, const char *text, int size) {
    *(unsigned long *)sum += (unsigned long)size + (unsigned char)*text;
}

static unsigned long parsed_size(FILE *file) {
    unsigned long sum = 0;
    XML_Parser parser = XML_ParserCreate(NULL);
    XML_SetUserData(parser, &sum);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);
    for (size_t size = CHUNK; size == CHUNK;) {
        size = fread(input, 1, CHUNK, file);
        XML_Parse(parser, (char *)input, (int)size, size < CHUNK);
    }
    XML_ParserFree(parser);
    return sum;
}

int main(int argc, char **argv) {
    if (argc == 3 && strcmp(argv[1], "once") == 0)
        return crc32(0, input, 1) == 0;
    FILE *file = argc == 3 ? fopen(argv[2], "r") : NULL;
    if (!file)
        return 2;
    printf("%lu\n", strcmp(argv[1], "deflate") == 0 ? deflated_size(file) : parsed_size(file));
    return fclose(file);
}
