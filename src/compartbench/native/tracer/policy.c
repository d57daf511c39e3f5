/* Each site asks once, so the policy's text is searched as it is. */
#include "tracer.h"

#include "builtin.h"
#include "policy.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { MOST_POLICY_BYTES = 1 << 20, MOST_NAME_BYTES = 127 };

struct text {
    const char *start;
    size_t bytes;
};

static const char *const built_in[][2] = {
    {"[RTLD]", LINKER_LIBRARIES}, {"[TCB]", TCB_LIBRARIES}, {"[libunwind]", UNWINDER_LIBRARIES}};
enum { BUILT_IN = sizeof built_in / sizeof *built_in };

static const char *policy = "";

static struct text whole(const char *string) {
    return (struct text){string, strlen(string)};
}

static bool same(struct text one, struct text other) {
    return one.bytes == other.bytes && memcmp(one.start, other.start, one.bytes) == 0;
}

/* Without its version, so that one policy serves for CheriBSD and here. */
static struct text stem(struct text name) {
    for (size_t at = 0; at + 3 <= name.bytes; at++)
        if (memcmp(name.start + at, ".so", 3) == 0 &&
            (at + 3 == name.bytes || name.start[at + 3] == '.'))
            return (struct text){name.start, at};
    return name;
}

static bool lists(const char *words, struct text word) {
    for (; *words; words += *words == ' ') {
        struct text each = {words, strcspn(words, " ")};
        if (same(each, word))
            return true;
        words += each.bytes;
    }
    return false;
}

/* If the line at `cursor` starts with `keyword`, moves past the line and gives the rest of it. */
static bool take_line(const char **cursor, const char *keyword, struct text *rest) {
    size_t bytes = strlen(keyword);
    if (strncmp(*cursor, keyword, bytes) != 0)
        return false;
    *rest = (struct text){*cursor + bytes, strcspn(*cursor + bytes, "\n")};
    if (rest->start[rest->bytes] != '\n' || rest->bytes > MOST_NAME_BYTES)
        return false;
    *cursor = rest->start + rest->bytes + 1;
    return true;
}

static bool take_exactly(const char **cursor, const char *line) {
    size_t bytes = strlen(line);
    bool found = strncmp(*cursor, line, bytes) == 0;
    *cursor += found ? bytes : 0;
    return found;
}

struct section {
    enum { COMPARTMENT, TRUST, IMPORT, EXPORT } kind;
    struct text name;
    const char *items;
};

static bool take_section(const char **cursor, struct section *section) {
    struct text rest;
    while (take_exactly(cursor, "\n"))
        continue;
    section->kind = IMPORT;
    if (take_line(cursor, "compartment ", &section->name)) {
        section->kind = COMPARTMENT;
    } else if (take_line(cursor, "caller ", &section->name)) {
        if (take_exactly(cursor, "trust\n"))
            section->kind = TRUST;
        else if (!take_exactly(cursor, "import\n"))
            return false;
    } else if (take_line(cursor, "callee ", &section->name)) {
        section->kind = EXPORT;
        while (take_line(cursor, "export to ", &rest))
            continue;
    } else {
        return false;
    }
    section->items = *cursor;
    while (take_line(cursor, "\t", &rest))
        continue;
    return true;
}

static const char *compartment_named(struct text name) {
    for (int index = 0; index < BUILT_IN; index++)
        if (same(name, whole(built_in[index][0])))
            return built_in[index][0];
    struct section section;
    for (const char *cursor = policy; take_section(&cursor, &section);)
        if (section.kind == COMPARTMENT && same(section.name, name))
            return section.name.start;
    return NULL;
}

static bool is_declared(struct text name) {
    const char *home = compartment_named(name);
    for (int index = 0; index < BUILT_IN; index++)
        if (home == built_in[index][0])
            return true;
    return home && home < name.start;
}

/* Where a rule names a compartment that is neither built in nor declared above it, or null. */
static const char *first_undeclared(struct section section) {
    struct text name = section.name;
    if (section.kind == COMPARTMENT || (section.kind != EXPORT && same(name, whole("*"))))
        return NULL;
    for (const char *cursor = name.start + name.bytes + 1; is_declared(name);)
        if (!take_line(&cursor, "export to ", &name))
            return NULL;
    return name.start;
}

const char *policy_read(const char *path, int *line) {
    char *text = map_zeroed(MOST_POLICY_BYTES + 2);
    int file = text ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    long bytes = file < 0 ? -1 : read(file, text, MOST_POLICY_BYTES + 1);
    if (bytes < 0)
        return strerrordesc_np(errno);
    close(file);
    if (bytes > MOST_POLICY_BYTES)
        return "larger than the limit of 1 MiB";
    const char *cursor = text;
    bool valid = take_exactly(&cursor, "Version 1\n");
    policy = cursor;
    for (struct section section; valid && cursor < text + bytes;) {
        valid = take_section(&cursor, &section);
        const char *undeclared = valid ? first_undeclared(section) : NULL;
        if (undeclared) {
            cursor = undeclared;
            valid = false;
        }
    }
    for (*line = 1; text < cursor; text++)
        *line += *text == '\n';
    return valid ? NULL : "not in CheriBSD's grammar; `compartbench policy --check` says why";
}

static bool has_item(struct section section, struct text wanted, bool by_stem) {
    for (struct text item; take_line(&section.items, "\t", &item);)
        if (by_stem ? same(stem(item), stem(wanted)) : same(item, wanted))
            return true;
    return false;
}

/* A compartment is known by the address of its name, since names may repeat. */
static const char *compartment_of(const char *library) {
    for (int index = 0; index < BUILT_IN; index++)
        if (lists(built_in[index][1], stem(whole(library))))
            return built_in[index][0];
    for (int by_stem = 0; by_stem < 2; by_stem++) {
        struct section section;
        for (const char *cursor = policy; take_section(&cursor, &section);)
            if (section.kind == COMPARTMENT && has_item(section, whole(library), by_stem))
                return section.name.start;
    }
    return library;
}

bool policy_crosses(const char *caller, const char *callee, const char *symbol) {
    const char *home = compartment_of(caller);
    if (home == compartment_of(callee) ||
        lists(TRUSTED_SYMBOLS " " TRUSTED_GLIBC_SYMBOLS, whole(symbol)))
        return false;
    struct section section;
    for (const char *cursor = policy; take_section(&cursor, &section);)
        if (section.kind == TRUST && has_item(section, whole(symbol), false) &&
            (same(section.name, whole("*")) || compartment_named(section.name) == home))
            return false;
    return true;
}
