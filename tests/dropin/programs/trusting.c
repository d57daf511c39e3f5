/* trusting FIRST LAST FILE: uses zlib and Expat as a program would, believing all that comes back.
 * Every buffer is exactly as large as it says, so AddressSanitizer sees any lie that got through. */
#include <assert.h>
#include <errno.h>
#include <expat.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

static const char document[] =
    "<?xml version='1.0'?><!DOCTYPE a [<!ELEMENT a (b|(c,d))*><!ENTITY e 'x'>]>"
    "<a one='1' two='2'>&e; text<b/></a>";
static volatile size_t seen;
static int finished;

static void touch(const void *bytes, size_t size) {
    for (size_t index = 0; index < size; index++)
        seen += ((const unsigned char *)bytes)[index];
}

static void check_flow(z_stream *stream, const Bytef *in, size_t in_size, Bytef *out, size_t room) {
    assert(stream->next_in + stream->avail_in == in + in_size && stream->avail_in <= in_size);
    assert(stream->next_out + stream->avail_out == out + room && stream->avail_out <= room);
    touch(out, stream->total_out);
    seen += stream->msg ? strlen(stream->msg) : 0;
}

static unsigned give(void *stream, unsigned char **buffer) {
    *buffer = ((z_stream *)stream)->next_out;
    return ((z_stream *)stream)->avail_out;
}

static int take(void *count, unsigned char *buffer, unsigned size) {
    touch(buffer, size);
    return ++*(int *)count > 3;
}

static void use_streams(void) {
    Bytef *in = (Bytef *)strdup(document), *out = malloc(200), *window = malloc(32768);
    z_stream stream = {.next_in = in, .avail_in = sizeof document, .next_out = out, .avail_out = 200};
    z_stream back = {0};
    int count = 0;
    deflateInit2(&stream, 6, Z_DEFLATED, -15, 8, Z_DEFAULT_STRATEGY);
    finished += deflate(&stream, Z_FINISH) == Z_STREAM_END;
    check_flow(&stream, in, sizeof document, out, 200);
    deflateEnd(&stream);
    stream = (z_stream){.next_out = out, .avail_out = 200 - stream.avail_out};
    inflateBackInit(&back, 15, window);
    inflateBack(&back, give, &stream, take, &count);
    touch(back.next_in, back.avail_in);
    inflateBackEnd(&back);
    uLongf size = 200;
    compress(out, &size, in, sizeof document);
    touch(out, size);
    free(in), free(out), free(window);
}

static void use_file(const char *path) {
    char *line = malloc(10);
    gzFile file = gzopen(path, "r");
    const char *got = gzgets(file, line, 10);
    seen += got ? strlen(got) : 0;
    int size = gzread(file, line, 10);
    touch(line, size > 0 ? (size_t)size : 0);
    got = gzerror(file, &size);
    seen += got ? strlen(got) : 0;
    gzclose(file);
    free(line);
}

static void on_start(void *parser, const char *name, const char **attributes) {
    int offset = 0, size = 0;
    seen += strlen(name);
    for (int index = 0; attributes[index]; index += 2)
        seen += strlen(attributes[index]) + strlen(attributes[index + 1]);
    for (int index = XML_GetSpecifiedAttributeCount(*(XML_Parser *)parser); index > 0; index--)
        seen += strlen(attributes[index - 1]);
    const char *context = XML_GetInputContext(*(XML_Parser *)parser, &offset, &size);
    if (context)
        touch(context + offset, (size_t)(size - offset));
}

static void on_text(void *parser, const char *text, int size) {
    touch(parser, sizeof(XML_Parser));
    touch(text, (size_t)size);
}

static void walk(const XML_Content *model) {
    seen += model->name ? strlen(model->name) : 0;
    for (unsigned index = 0; index < model->numchildren; index++)
        walk(&model->children[index]);
}

static void on_declaration(void *parser, const char *name, XML_Content *model) {
    seen += strlen(name);
    walk(model);
    XML_FreeContentModel(*(XML_Parser *)parser, model);
}

static void use_parser(void) {
    XML_Parser *parser = malloc(sizeof *parser);
    *parser = XML_ParserCreate(NULL);
    if (*parser) {
        XML_SetUserData(*parser, parser);
        XML_SetStartElementHandler(*parser, on_start);
        XML_SetCharacterDataHandler(*parser, on_text);
        XML_SetElementDeclHandler(*parser, on_declaration);
        void *room = XML_GetBuffer(*parser, sizeof document);
        if (room)
            memcpy(room, document, sizeof document);
        finished += XML_ParseBuffer(*parser, sizeof document - 1, 1) == XML_STATUS_OK;
        assert(!XML_GetUserData(*parser) || XML_GetUserData(*parser) == parser);
        XML_ParserFree(*parser);
    }
    free(parser);
}

int main(int argc, char **argv) {
    for (int seed = atoi(argv[1]); argc == 4 && seed <= atoi(argv[2]); seed++) {
        errno = seed, use_streams();
        errno = seed, use_file(argv[3]);
        errno = seed, use_parser();
    }
    printf("%d\n", finished);
}
