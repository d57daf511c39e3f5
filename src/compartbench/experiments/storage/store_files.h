/* The object store of store.h, as ordinary files in one folder. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* tee-supplicant writes through to the disk, so the baseline does too. WASI has no such flag. */
#ifdef __wasi__
#define THROUGH 0
#else
#define THROUGH O_SYNC
#endif

static char folder_path[4096];
static int folder = -1, file = -1;
static char open_name[NAME_SIZE];

static int64_t checked(int64_t result) {
    return result < 0 ? -errno : result;
}

static inline int64_t object_use(const char *path, size_t size) {
    snprintf(folder_path, sizeof folder_path, "%.*s", (int)size, path);
    return checked(folder = open(folder_path, O_RDONLY | O_DIRECTORY));
}

static inline int64_t object_open(uint32_t number, int is_new) {
    name_object(open_name, number);
    file = openat(folder, open_name, O_RDWR | THROUGH | (is_new ? O_CREAT | O_EXCL : 0), 0600);
    return checked(file);
}

static inline int64_t object_write(const void *bytes, size_t size) {
    ssize_t count = write(file, bytes, size);
    return checked(THROUGH || count < 0 || fsync(file) == 0 ? count : -1);
}

static inline int64_t object_read(void *bytes, size_t size) {
    return checked(read(file, bytes, size));
}

static inline int64_t object_rewind(void) {
    return checked(lseek(file, 0, SEEK_SET));
}

static inline int64_t object_rename(uint32_t number) {
    char old_name[NAME_SIZE];
    memcpy(old_name, open_name, NAME_SIZE);
    name_object(open_name, number);
    return checked(renameat(folder, old_name, folder, open_name));
}

static inline int64_t object_total_size(void) {
    DIR *listing = opendir(folder_path);
    if (!listing)
        return -errno;
    int64_t total = 0;
    struct stat status;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (strncmp(entry->d_name, NAME_PREFIX, strlen(NAME_PREFIX)) == 0 &&
            fstatat(folder, entry->d_name, &status, 0) == 0)
            total += status.st_size;
    closedir(listing);
    return total;
}

static inline int64_t object_close(void) {
    return checked(close(file));
}

static inline int64_t object_delete(void) {
    close(file);
    return checked(unlinkat(folder, open_name, 0));
}
