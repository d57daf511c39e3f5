#define _GNU_SOURCE
#include "watch.h"
#include "supervisor.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define UNREADABLE INT64_MIN

static char *const *files;
static uint64_t interval, due;
static int64_t *numbers;
static size_t width, count, capacity;

uint64_t watch_begin(char *const *words) {
    count = 0;
    due = UINT64_MAX;
    if (!words)
        return 0;
    files = words + 2;
    for (width = 1; files[width - 1];)
        width++;
    interval = strtoull(words[0], NULL, 10) * 1000000U;
    due = now_ns();
    uint64_t rested = due + strtoull(words[1], NULL, 10) * 1000000U;
    watch_poll();
    return rested;
}

static int64_t number_in(const char *path) {
    char text[32] = "";
    char *end;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return UNREADABLE;
    (void)!read(file, text, sizeof text - 1);
    close(file);
    int64_t number = strtoll(text, &end, 10);
    return end == text ? UNREADABLE : number;
}

uint64_t watch_poll(void) {
    if (due == UINT64_MAX || now_ns() < due)
        return due;
    if (count + width > capacity) {
        capacity = 2 * (count + width);
        numbers = resize(numbers, capacity * sizeof *numbers);
    }
    numbers[count++] = (int64_t)wall_clock_ns();
    for (char *const *file = files; *file; file++)
        numbers[count++] = number_in(*file);
    return due = now_ns() + interval;
}

void watch_print(void) {
    if (!count)
        return;
    fputs("\"readings\":[", stdout);
    for (size_t index = 0; index < count; index++) {
        fputs(index % width ? "," : index ? "],[" : "[", stdout);
        if (numbers[index] == UNREADABLE)
            fputs("null", stdout);
        else
            printf("%" PRId64, numbers[index]);
    }
    fputs("]],", stdout);
}

void set_switches(char *const *words) {
    if (!words)
        return;
    size_t length = strlen(words[0]);
    for (char *const *path = words + 1; *path; path++) {
        int file = open(*path, O_WRONLY | O_TRUNC | O_CLOEXEC);
        if (file < 0 || write(file, words[0], length) != (ssize_t)length || close(file) < 0)
            die(*path);
    }
}
