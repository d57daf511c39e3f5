/* Compiled into each library's module. With these, the module imports nothing at all. */
#include <stdint.h>
#include <stdlib.h>

#ifdef __wasm__
#define EXPORTED(name) __attribute__((export_name(name)))
#else
#define EXPORTED(name)
#endif

EXPORTED("reserve") void *cb_reserve(size_t size) {
    static void *space;
    free(space);
    return space = malloc(size);
}

EXPORTED("load") uint32_t cb_load(const volatile uint8_t *address) {
    return *address;
}

enum { BAD_DESCRIPTOR = 8, NOT_CAPABLE = 76 };
typedef int32_t I;
typedef int64_t L;
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define REFUSE(name, error, ...)                                                                   \
    I __imported_wasi_snapshot_preview1_##name(__VA_ARGS__) {                                      \
        return error;                                                                              \
    }

REFUSE(fd_prestat_get, BAD_DESCRIPTOR, I a, I b)
REFUSE(fd_prestat_dir_name, BAD_DESCRIPTOR, I a, I b, I c)
REFUSE(fd_close, BAD_DESCRIPTOR, I a)
REFUSE(fd_fdstat_get, BAD_DESCRIPTOR, I a, I b)
REFUSE(fd_fdstat_set_flags, BAD_DESCRIPTOR, I a, I b)
REFUSE(fd_filestat_get, BAD_DESCRIPTOR, I a, I b)
REFUSE(fd_filestat_set_size, BAD_DESCRIPTOR, I a, L b)
REFUSE(fd_pread, BAD_DESCRIPTOR, I a, I b, I c, L d, I e)
REFUSE(fd_readdir, BAD_DESCRIPTOR, I a, I b, I c, L d, I e)
REFUSE(fd_read, BAD_DESCRIPTOR, I a, I b, I c, I d)
REFUSE(fd_write, BAD_DESCRIPTOR, I a, I b, I c, I d)
REFUSE(fd_seek, BAD_DESCRIPTOR, I a, L b, I c, I d)
REFUSE(path_open, NOT_CAPABLE, I a, I b, I c, I d, I e, L f, L g, I h, I i)
REFUSE(path_filestat_get, NOT_CAPABLE, I a, I b, I c, I d, I e)
REFUSE(path_filestat_set_times, NOT_CAPABLE, I a, I b, I c, I d, L e, L f, I g)
REFUSE(path_link, NOT_CAPABLE, I a, I b, I c, I d, I e, I f, I g)
REFUSE(path_rename, NOT_CAPABLE, I a, I b, I c, I d, I e, I f)
REFUSE(path_unlink_file, NOT_CAPABLE, I a, I b, I c)
REFUSE(environ_get, NOT_CAPABLE, I a, I b)
REFUSE(clock_time_get, NOT_CAPABLE, I a, L b, I c)
REFUSE(random_get, NOT_CAPABLE, I a, I b)

/* An empty environment: the C library would end the module at a refusal. */
I __imported_wasi_snapshot_preview1_environ_sizes_get(size_t *count, size_t *size) {
    *count = *size = 0;
    return 0;
}

void __imported_wasi_snapshot_preview1_proc_exit(I status) {
    __builtin_trap();
}
