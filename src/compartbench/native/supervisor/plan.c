/* Reads the plan: one directive a line, in words that are percent-encoded. */
#define _GNU_SOURCE
#include "supervisor.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct trial **trials;
static size_t trial_count;

static __attribute__((noreturn)) void malformed(void) {
    errno = EINVAL;
    die("read the plan");
}

static long number(const char *word) {
    return strtol(word, NULL, 10);
}

static void decode(char *word) {
    char *out = word;
    for (; *word; word++) {
        if (word[0] == '%' && word[1] && word[2]) {
            char digits[] = {word[1], word[2], '\0'};
            *out++ = (char)strtol(digits, NULL, 16);
            word += 2;
        } else {
            *out++ = *word;
        }
    }
    *out = '\0';
}

/* The words point into one allocation, which starts at the first of them. */
static char **read_words(size_t *count) {
    char *line = NULL;
    size_t capacity = 0;
    ssize_t length = getline(&line, &capacity, stdin);
    if (length <= 0 || line[length - 1] != '\n') {
        free(line);
        return NULL;
    }
    line[length - 1] = '\0';
    size_t spaces = 0;
    for (const char *at = line; *at; at++)
        spaces += *at == ' ';
    char **words = resize(NULL, (spaces + 2) * sizeof *words);
    words[0] = strsep(&line, " ");
    for (*count = 1; (words[*count] = strsep(&line, " ")); ++*count)
        decode(words[*count]);
    return words;
}

static struct trial *current_trial(void) {
    if (!trial_count)
        malformed();
    return trials[trial_count - 1];
}

static void add_trial(char **words) {
    struct trial *trial = resize(NULL, sizeof *trial);
    *trial = (struct trial){.id = (long)trial_count,
                            .timeout_ns = (uint64_t)number(words[1]) * 1000000U,
                            .track_memory = number(words[2]) != 0,
                            .track_activity = number(words[3]) != 0};
    trials = resize(trials, (trial_count + 1) * sizeof(struct trial *));
    trials[trial_count++] = trial;
}

static void add_preparation(char **words) {
    struct preparation **last = &current_trial()->preparations;
    while (*last)
        last = &(*last)->next;
    *last = resize(NULL, sizeof **last);
    **last = (struct preparation){.user = number(words[1]), .path = words[2], .content = words[3]};
}

/* step MODE USER KEEP CORES DIRECTORY INPUT [NAME=VALUE...] -- ARGV... */
static void add_step(char **words) {
    struct trial *trial = current_trial();
    char **separator = words + 7;
    while (*separator && strcmp(*separator, "--") != 0)
        separator++;
    if (trial->step_count == MAX_STEPS || !*separator || !separator[1])
        malformed();
    *separator = NULL;
    trial->steps[trial->step_count++] = (struct step){.mode = (enum step_mode)number(words[1]),
                                                      .user = number(words[2]),
                                                      .keep = (size_t)number(words[3]),
                                                      .cores = words[4],
                                                      .directory = words[5],
                                                      .input = words[6],
                                                      .environment = words + 7,
                                                      .argv = separator + 1};
}

char **plan_next_round(void) {
    static char **round;
    if (round)
        free(round[0]);
    free(round);
    size_t count;
    while ((round = read_words(&count))) {
        if (strcmp(round[0], "round") == 0)
            return round + 1;
        if (strcmp(round[0], "trial") == 0 && count == 4)
            add_trial(round);
        else if (strcmp(round[0], "prepare") == 0 && count >= 3)
            add_preparation(round);
        else if (strcmp(round[0], "step") == 0 && count >= 9)
            add_step(round);
        else if (strcmp(round[0], "digest") == 0 && current_trial()->step_count)
            current_trial()->steps[current_trial()->step_count - 1].digest = 1;
        else if (strcmp(round[0], "watch") == 0 && count >= 3)
            current_trial()->watch = round + 1;
        else if (strcmp(round[0], "set") == 0 && count >= 3)
            current_trial()->switches = round + 1;
        else
            malformed();
    }
    return NULL;
}

const struct trial *plan_trial(const char *id) {
    size_t index = (size_t)number(id);
    if (index >= trial_count)
        malformed();
    return trials[index];
}
