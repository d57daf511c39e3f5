/* Files that the program hands to the library. They stay open here, and the library asks us for
 * each read and write, so it can do nothing else with them. */
#define _GNU_SOURCE
#include "caller.h"

#include <errno.h>

static int flags_for(const char *mode) {
    int flags = strchr(mode, 'w') ? O_CREAT | O_TRUNC : strchr(mode, 'a') ? O_CREAT | O_APPEND : 0;
    flags |= strchr(mode, '+') ? O_RDWR : flags ? O_WRONLY : O_RDONLY;
    return flags | (strchr(mode, 'x') ? O_EXCL : 0) | (strchr(mode, 'e') ? O_CLOEXEC : 0);
}

/* A path is opened here, as fopen would. The library gets the token, or errno as a negative. */
static void send_path(struct call *call, const struct type *type, const char *path, void *scope) {
    const char *mode = type->length.from ? pointer_at((char *)scope + type->length.offset) : "r";
    int descriptor = mode ? open(path, flags_for(mode), 0666) : (errno = EINVAL, -1);
    if (descriptor < 0) {
        put(call, (uint64_t)-errno);
    } else {
        struct grant *grant = add_grant(call, type, (union word){0});
        grant->descriptor = descriptor;
        grant->flags |= OWNED | NEW;
        put(call, grant->token);
    }
    size_t size = strlen(path) + 1;
    put(call, size);
    memcpy(reserve(call, size), path, size);
}

void send_file(struct call *call, const struct type *type, void *place, void *scope) {
    int descriptor = type->kind == DESCRIPTOR ? (int)number_at(place, sizeof(int), 1) : -1;
    void *pointer = type->kind == DESCRIPTOR ? NULL : pointer_at(place);
    if (descriptor < 0 && !pointer) {
        put(call, 0);
    } else if (type->kind == PATH) {
        send_path(call, type, pointer, scope);
    } else {
        struct grant *grant = add_grant(call, type, (union word){.pointer = pointer});
        grant->descriptor = descriptor;
        put(call, grant->token);
    }
}

static int64_t close_file(struct grant *grant) {
    FILE *stream = grant->value.pointer;
    int descriptor = grant->descriptor;
    grant->value.pointer = NULL;
    grant->descriptor = -1;
    return stream ? fclose(stream) : close(descriptor);
}

void close_lent_file(struct grant *grant) {
    int error = errno;
    close_file(grant);
    errno = error;
}

static int64_t on_stream(FILE *stream, uint32_t request, int64_t amount, int whence, void *data) {
    switch (request) {
    case FILE_READ:
        return (int64_t)fread(data, 1, (size_t)amount, stream);
    case FILE_WRITE:
        return (int64_t)fwrite(data, 1, (size_t)amount, stream);
    case FILE_SEEK:
        return fseeko(stream, amount, whence) < 0 ? -1 : ftello(stream);
    case FILE_UNREAD:
        return ungetc((unsigned char)amount, stream);
    case FILE_FAILED:
        return ferror(stream);
    case FILE_ENDED:
        return feof(stream);
    default:
        return request == FILE_FLUSH ? fflush(stream) : 0;
    }
}

static int64_t on_descriptor(struct grant *grant, uint32_t request, int64_t amount, int whence,
                             void *data) {
    static const char *const modes[] = {[O_RDONLY] = "r", [O_WRONLY] = "w", [O_RDWR] = "r+", "r"};
    switch (request) {
    case FILE_READ:
        return read(grant->descriptor, data, (size_t)amount);
    case FILE_WRITE:
        return write(grant->descriptor, data, (size_t)amount);
    case FILE_SEEK:
        return lseek(grant->descriptor, amount, whence);
    case FILE_BUFFER:
        grant->value.pointer =
            fdopen(grant->descriptor, modes[fcntl(grant->descriptor, F_GETFL) & O_ACCMODE]);
        return grant->value.pointer ? 0 : -1;
    default:
        errno = EBADF;
        return -1;
    }
}

void serve_file(struct call *call, uint32_t request) {
    struct grant *grant = find_grant(call, DESCRIPTOR, 0, get(call));
    int64_t amount = (int64_t)get(call);
    int whence = (int)get(call);
    int moves_data = request == FILE_READ || request == FILE_WRITE;
    if (!grant || request > FILE_FLUSH || (moves_data && (uint64_t)amount > MOST_FILE_BYTES))
        side_refuse(call, "it asked for a file that it was never given");
    if (request == FILE_CLOSE && !(grant->flags & OWNED))
        side_refuse(call, "it tried to close a file that it was only lent");
    void *data = moves_data ? reserve(call, (uint64_t)amount) : NULL;
    int64_t result;
    if (request == FILE_CLOSE)
        result = close_file(grant);
    else if (grant->value.pointer)
        result = on_stream(grant->value.pointer, request, amount, whence, data);
    else
        result = on_descriptor(grant, request, amount, whence, data);
    call->end->bytes += moves_data && result > 0 ? (uint64_t)result : 0;
    put(call, heading(RETURN, 0, errno));
    put(call, (uint64_t)result);
}
