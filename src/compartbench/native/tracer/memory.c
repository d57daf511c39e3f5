/* Mappings for generated code, and write access to a loaded object. */
#include "tracer.h"

#include <sys/auxv.h>
#include <sys/mman.h>

/* emulate.c keeps its sign below this. */
enum { LOWEST_ADDRESS = 0x140000, NEAR_ATTEMPTS = 64 };

size_t whole_pages(size_t bytes) {
    size_t page = getauxval(AT_PAGESZ);
    return (bytes + page - 1) / page * page;
}

static void *map_at(uintptr_t hint, size_t bytes) {
    void *memory =
        mmap((void *)hint, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void *map_zeroed(size_t bytes) {
    return map_at(0, bytes);
}

static void *map_within_reach(uintptr_t hint, size_t bytes, uintptr_t start, uintptr_t end) {
    void *memory = map_at(hint, bytes);
    uintptr_t first = (uintptr_t)memory, last = first + bytes;
    if (!memory || (last > end ? last : end) - (first < start ? first : start) < arch_reach)
        return memory;
    munmap(memory, bytes);
    return NULL;
}

/* Within a direct branch's reach if possible. Below comes first, as the heap grows above. */
void *map_near(size_t bytes, uintptr_t start, uintptr_t end) {
    void *memory = map_within_reach(0, bytes, start, end);
    uintptr_t step = arch_reach / NEAR_ATTEMPTS;
    for (uintptr_t gap = bytes; !memory && gap < arch_reach; gap += gap < step ? gap : step)
        if (start >= LOWEST_ADDRESS + gap)
            memory = map_within_reach(start - gap, bytes, start, end);
    for (uintptr_t gap = arch_reach - step; !memory && gap; gap -= step)
        memory = map_within_reach(whole_pages(start + gap), bytes, start, end);
    return memory ? memory : map_zeroed(bytes);
}

static int protection_of(const Elf64_Phdr *segment) {
    return (segment->p_flags & PF_R ? PROT_READ : 0) | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
           (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

static bool protect(const struct dl_phdr_info *info, const Elf64_Phdr *segment, int protection) {
    uintptr_t page_mask = ~(getauxval(AT_PAGESZ) - 1);
    uintptr_t start = info->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
    /* The loader leaves RELRO's last, partial page writable. */
    end = segment->p_type == PT_GNU_RELRO ? end & page_mask : whole_pages(end);
    start &= page_mask;
    return mprotect((void *)start, end - start, protection) == 0;
}

/* Code stays executable, since this very call may be running in it. */
bool open_segments(const struct dl_phdr_info *info, bool code) {
    bool opened = true;
    for (int index = 0; index < info->dlpi_phnum; index++) {
        const Elf64_Phdr *segment = &info->dlpi_phdr[index];
        if (segment->p_type == PT_LOAD && (bool)(segment->p_flags & PF_X) == code)
            opened &= protect(info, segment, protection_of(segment) | PROT_WRITE);
    }
    return opened;
}

void close_segments(const struct dl_phdr_info *info) {
    for (int index = 0; index < info->dlpi_phnum; index++) {
        const Elf64_Phdr *segment = &info->dlpi_phdr[index];
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W))
            protect(info, segment, protection_of(segment));
        if (segment->p_type == PT_GNU_RELRO)
            protect(info, segment, PROT_READ);
    }
}
