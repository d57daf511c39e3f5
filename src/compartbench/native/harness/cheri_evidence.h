/* What a process can see of CheriBSD's protections. It uses no header of that system, so that it
 * builds against every release. Included by evidence.c alone. */
#ifndef COMPARTBENCH_CHERI_EVIDENCE_H
#define COMPARTBENCH_CHERI_EVIDENCE_H

#include "compartbench.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Releases differ in the name, and a C library without capabilities has neither. */
__attribute__((weak)) bool malloc_revoke_enabled(void);
__attribute__((weak)) bool malloc_is_revoking(void);

#define CHERI_FLAG_PURECAP UINT32_C(0x00010000)
#define CHERI_NOTE_BENCHMARK_ABI UINT32_C(0x80000000)
#define CHERI_OLD_C18N_LINKER "-c18n.so.1"

struct cheri_binary {
    bool purecap, benchmark, dynamic, old_c18n_linker;
};

static size_t cheri_padded(uint32_t size) {
    return ((size_t)size + 3) / 4 * 4;
}

/* Purecap programs carry this note too, with the value 0. */
static bool cheri_notes_say_benchmark(const char *notes, size_t size) {
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= size;) {
        Elf64_Nhdr note;
        memcpy(&note, notes + at, sizeof note);
        size_t name = at + sizeof note;
        size_t value = name + cheri_padded(note.n_namesz);
        at = value + cheri_padded(note.n_descsz);
        if (at <= size && note.n_type == CHERI_NOTE_BENCHMARK_ABI && note.n_descsz == 4 &&
            note.n_namesz == sizeof "CHERI" && memcmp(notes + name, "CHERI", sizeof "CHERI") == 0)
            return memcmp(notes + value, "\0\0\0", 4) != 0;
    }
    return false;
}

static bool cheri_read_binary(const char *path, struct cheri_binary *binary) {
    int file = open(path, O_RDONLY);
    if (file < 0)
        return false;
    Elf64_Ehdr header;
    bool is_elf = read(file, &header, sizeof header) == sizeof header &&
                  memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
                  header.e_ident[EI_CLASS] == ELFCLASS64;
    *binary = (struct cheri_binary){.purecap = is_elf && (header.e_flags & CHERI_FLAG_PURECAP)};
    for (size_t index = 0; is_elf && index < header.e_phnum; index++) {
        Elf64_Phdr part;
        char text[1024] = {0};
        off_t at = (off_t)(header.e_phoff + index * header.e_phentsize);
        if (pread(file, &part, sizeof part, at) != sizeof part ||
            (part.p_type != PT_NOTE && part.p_type != PT_INTERP))
            continue;
        size_t wanted = part.p_filesz < sizeof text ? (size_t)part.p_filesz : sizeof text - 1;
        ssize_t size = pread(file, text, wanted, (off_t)part.p_offset);
        binary->dynamic |= part.p_type == PT_INTERP;
        if (part.p_type == PT_INTERP)
            binary->old_c18n_linker = strstr(text, CHERI_OLD_C18N_LINKER) != NULL;
        else if (size > 0 && cheri_notes_say_benchmark(text, (size_t)size))
            binary->benchmark = true;
    }
    close(file);
    return is_elf;
}

static const char *cheri_abi(const char *path) {
    struct cheri_binary binary;
    if (!cheri_read_binary(path, &binary))
        return "no 64-bit ELF file";
    if (!binary.purecap)
        return "integer pointers";
    if (!binary.dynamic)
        return "static, so without the linker that makes compartments";
    return binary.benchmark ? "benchmark" : "purecap";
}

/* No bit of an ELF file tells hybrid code from plain code, so the compiler has to say. */
static const char *cheri_instructions(void) {
#if defined(__CHERI__) || defined(__CHERI_HYBRID__)
    return "available";
#else
    return "none";
#endif
}

static const char *cheri_revocation(void) {
    if (malloc_revoke_enabled)
        return malloc_revoke_enabled() ? "on" : "off";
    if (malloc_is_revoking)
        return malloc_is_revoking() ? "on" : "off";
    return "absent";
}

/* Only a linker that makes compartments creates the statistics file that `variable` names. */
static const char *cheri_c18n(const char *program, const char *variable) {
    static char summary[64];
    struct cheri_binary binary;
    if (cheri_read_binary(program, &binary) && binary.old_c18n_linker)
        return "on, by the separate linker of 23.11";
    const char *path = getenv(variable);
    if (!path)
        return "no statistics file was asked for";
    int file = open(path, O_RDONLY);
    if (file < 0)
        return errno == ENOENT ? "off" : cb_errno_name(errno);
    uint64_t fields[6] = {0};
    ssize_t size = read(file, fields, sizeof fields);
    close(file);
    if (size != sizeof fields || (fields[0] & 0xFF) == 0 || fields[1] == 0)
        return "an empty statistics file";
    snprintf(summary, sizeof summary, "on, %" PRIu64 " compartments", fields[1]);
    return summary;
}

/* With the emulation, a call into the C library makes two system calls and getpid makes three, so
 * the first takes at least two thirds as long as the second, on any hardware. */
static const char *cheri_crossing(void) {
    enum { BATCHES = 32, CALLS = 32 };
    uint64_t least[2] = {UINT64_MAX, UINT64_MAX};
    unsigned seed = 1;
    for (int batch = 0; batch < 2 * BATCHES; batch++) {
        int system_call = batch % 2;
        uint64_t start = cb_now();
        for (int call = 0; call < CALLS; call++)
            cb_opaque((uint64_t)(system_call ? getpid() : rand_r(&seed)));
        uint64_t elapsed = cb_now() - start;
        if (elapsed < least[system_call])
            least[system_call] = elapsed;
    }
    return 2 * least[0] >= least[1] ? "as slow as a system call" : "faster than a system call";
}

#endif
