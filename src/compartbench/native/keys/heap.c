/* Replaces malloc, so that each domain has a heap behind its own key.
 *
 * What the C library allocates for itself, such as a FILE, it uses on behalf of every domain. That
 * stays in its own heap, which has key 0. */
#define _GNU_SOURCE
#include "domains.h"

#include "compartbench.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#define HEAP_SIZE ((size_t)1 << 36)
enum { ALIGNMENT = 16, CLASSES = 128, GROWTH = 1 << 20, RETURNED_FROM = 1 << 22 };
#define CALLER __builtin_return_address(0)

void *__libc_memalign(size_t alignment, size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void __libc_free(void *memory);

/* It stands just before the memory that is handed out. */
struct header {
    uint64_t class;
    /* From the start of the block to that memory. */
    uint64_t offset;
};

/* It stands at the start of its domain's share of the addresses. */
struct __attribute__((aligned(ALIGNMENT))) heap {
    pthread_mutex_t lock;
    int key;
    size_t used, mapped;
    /* A free block starts with the address of the next. */
    char *free[CLASSES];
};

/* Blocks come in steps of 16 bytes up to 64, and then in four sizes to each power of two. */
static size_t size_of(size_t class) {
    return class < 4 ? 16 * (class + 1) : (5 + class % 4) << (class / 4 + 3);
}

static size_t class_for(size_t size) {
    if (size <= 64)
        return (size - 1) / 16;
    size_t power = 63 - (size_t)__builtin_clzl(size - 1);
    return 4 * (power - 5) + (((size - 1) >> (power - 2)) & 3);
}

struct common keys_common;

void heaps_reserve(void) {
    keys_common.c_library = object_around((void *)dl_iterate_phdr).whole;
    keys_common.loader = object_around((void *)getauxval(AT_BASE)).whole;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    char *heaps = mmap(NULL, DOMAINS * HEAP_SIZE, PROT_NONE, flags, -1, 0);
    cb_require(heaps != MAP_FAILED, "reserve addresses for the heaps");
    keys_common.heaps = heaps;
}

const void *heap_of(int domain) {
    return keys_common.heaps + (size_t)domain * HEAP_SIZE;
}

void heap_start(int domain, int key) {
    struct heap *heap = (struct heap *)heap_of(domain);
    cb_require(pkey_mprotect(heap, GROWTH, PROT_READ | PROT_WRITE, key) == 0, "start a heap");
    *heap = (struct heap){
        .lock = PTHREAD_MUTEX_INITIALIZER, .key = key, .used = sizeof *heap, .mapped = GROWTH};
}

/* Both give NULL for the C library's heap. */
static struct heap *heap_for(const void *caller) {
    int is_common = holds(keys_common.c_library, caller) || holds(keys_common.loader, caller);
    return is_common || !keys_common.heaps ? NULL : (struct heap *)heap_of(domain_now());
}

static struct heap *heap_around(const void *memory) {
    size_t domain = ((uintptr_t)memory - (uintptr_t)keys_common.heaps) / HEAP_SIZE;
    return keys_common.heaps && domain < DOMAINS ? (struct heap *)heap_of((int)domain) : NULL;
}

static char *fresh_block(struct heap *heap, size_t size) {
    if (size > HEAP_SIZE - heap->used)
        return NULL;
    if (heap->used + size > heap->mapped) {
        size_t more = (heap->used + size - heap->mapped + GROWTH - 1) / GROWTH * GROWTH;
        if (pkey_mprotect((char *)heap + heap->mapped, more, PROT_READ | PROT_WRITE, heap->key) < 0)
            return NULL;
        heap->mapped += more;
    }
    heap->used += size;
    return (char *)heap + heap->used - size;
}

static void *allocate(struct heap *heap, size_t alignment, size_t size, int zeroed) {
    if (!heap)
        return zeroed ? __libc_calloc(1, size) : __libc_memalign(alignment, size);
    alignment = alignment > ALIGNMENT ? alignment : ALIGNMENT;
    char *block = NULL;
    char *reused = NULL;
    size_t class = 0;
    if (size < HEAP_SIZE / 2 && alignment < HEAP_SIZE / 2) {
        class = class_for(size + alignment);
        pthread_mutex_lock(&heap->lock);
        if ((reused = heap->free[class]))
            heap->free[class] = *(char **)reused;
        block = reused ? reused : fresh_block(heap, size_of(class));
        pthread_mutex_unlock(&heap->lock);
    }
    if (!block) {
        errno = ENOMEM;
        return NULL;
    }
    size_t offset = alignment - ((uintptr_t)block & (alignment - 1));
    ((struct header *)(block + offset))[-1] = (struct header){class, offset};
    return zeroed && reused ? memset(block + offset, 0, size) : block + offset;
}

void *malloc(size_t size) {
    return allocate(heap_for(CALLER), ALIGNMENT, size, 0);
}

void *calloc(size_t count, size_t size) {
    size_t total = count && size > SIZE_MAX / count ? SIZE_MAX : count * size;
    return allocate(heap_for(CALLER), ALIGNMENT, total, 1);
}

static void *allocate_aligned(const void *caller, size_t alignment, size_t size) {
    if (alignment & (alignment - 1)) {
        errno = EINVAL;
        return NULL;
    }
    return allocate(heap_for(caller), alignment, size, 0);
}

void *memalign(size_t alignment, size_t size) {
    return allocate_aligned(CALLER, alignment, size);
}

void *aligned_alloc(size_t alignment, size_t size) {
    return allocate_aligned(CALLER, alignment, size);
}

int posix_memalign(void **memory, size_t alignment, size_t size) {
    void *made = allocate_aligned(CALLER, alignment, size);
    if (!made)
        return errno;
    *memory = made;
    return 0;
}

char *strndup(const char *text, size_t most) {
    size_t length = strnlen(text, most);
    char *copy = allocate(heap_for(CALLER), ALIGNMENT, length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

char *strdup(const char *text) {
    char *copy = allocate(heap_for(CALLER), ALIGNMENT, strlen(text) + 1, 0);
    return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

void free(void *memory) {
    struct heap *heap = heap_around(memory);
    if (!heap) {
        __libc_free(memory);
        return;
    }
    struct header header = ((struct header *)memory)[-1];
    char *block = (char *)memory - header.offset;
    if (size_of(header.class) >= RETURNED_FROM)
        madvise(page_below(block + PAGE), size_of(header.class) - PAGE, MADV_DONTNEED);
    pthread_mutex_lock(&heap->lock);
    *(char **)block = heap->free[header.class];
    heap->free[header.class] = block;
    pthread_mutex_unlock(&heap->lock);
}

size_t malloc_usable_size(void *memory) {
    if (!heap_around(memory))
        return ((size_t(*)(void *))dlsym(RTLD_NEXT, "malloc_usable_size"))(memory);
    struct header header = ((struct header *)memory)[-1];
    return size_of(header.class) - header.offset;
}

void *realloc(void *memory, size_t size) {
    if (!memory)
        return allocate(heap_for(CALLER), ALIGNMENT, size, 0);
    struct heap *heap = heap_around(memory);
    if (!heap)
        return __libc_realloc(memory, size);
    size_t room = malloc_usable_size(memory);
    if (size && size <= room)
        return memory;
    void *larger = size ? allocate(heap, ALIGNMENT, size, 0) : NULL;
    if (larger)
        memcpy(larger, memory, room);
    if (larger || !size)
        free(memory);
    return larger;
}
