/* Searches the other processes of its own trial. It cannot be pointed at any other process. */
#define _GNU_SOURCE
#include "../../native/tree.h"
#include "search.h"
#include "subject.h"

#include <errno.h>
#include <grp.h>
#include <stdio.h>

enum { MOST_PROCESSES = 1024, OTHER_USER = 65533, SETTLE_US = 100000 };

static struct process {
    pid_t id;
    char name[64];
    int is_subject;
} processes[MOST_PROCESSES];
static size_t count;
static char marker[LONGEST_MARKER + 1];
static const char *remark = "";
/* Whether a part of the subject was out of reach even for the survey. */
static int is_partly_hidden;

static void add(pid_t id, pid_t parent, void *context) {
    (void)parent;
    (void)context;
    if (id == getpid())
        return;
    if (count == MOST_PROCESSES)
        cb_fail("the subject has more than %d processes", MOST_PROCESSES);
    processes[count] = (struct process){.id = id};
    count += process_name(id, processes[count].name, sizeof processes->name) > 0;
}

/* Finds the subject among its launchers, with all the rights that we have. A refusal by any other
 * process says nothing about the subject. Returns whether `sign` was seen. */
static int survey(const char *sign) {
    const char *path = cb_text_or("cb-subject", cb_text_or("subject", ""));
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    int seen = 0;
    count = 0;
    is_partly_hidden = 0;
    tree_visit_descendants(getppid(), add, NULL);
    for (struct process *each = processes; each < processes + count; each++) {
        struct finding finding = search(each->id, sign, 0);
        int has_sign = *finding.place != '\0';
        each->is_subject = has_sign || strncmp(each->name, name, 15) == 0;
        seen |= has_sign;
        is_partly_hidden |= each->is_subject && (finding.closed || *finding.unreadable);
    }
    return seen;
}

/* A user's program does not say when it holds the marker. */
static int await_marker(void) {
    int seen;
    uint64_t deadline = cb_now() + (cb_text_or("patience", NULL) ? cb_number("patience") : 2000000000);
    do {
        usleep(SETTLE_US);
        seen = survey(marker);
    } while (!seen && cb_now() < deadline);
    return seen;
}

static const char *become_reader(void) {
    uid_t subject = (uid_t)cb_number("cb-subject-user");
    const char *reader = cb_is("cb-control", "1") ? "" : cb_text_or("reader", "");
    int is_same = strcmp(reader, "same-user") == 0;
    if (*reader && !is_same && geteuid() != 0)
        return "this reader takes root";
    if (is_same && subject == 0)
        remark = "; the command runs as root, so its own user is root";
    uid_t user = is_same ? subject : strcmp(reader, "other-user") == 0 ? OTHER_USER : geteuid();
    if (user != geteuid())
        cb_require(setgroups(0, NULL) == 0 && setgid(user) == 0 && setuid(user) == 0, "change user");
    return NULL;
}

/* The two can differ: a command line shows without access, and secret memory hides despite it. */
static void answer(int is_granted, int is_visible) {
    cb_say("answer", "access-granted %s", is_granted ? "yes" : "no");
    cb_say("answer", "data-visible %s", is_visible ? "yes" : "no");
}

static void judge(int sign_was_seen) {
    char refusal[320] = "";
    int complete = 1;
    int is_granted = 0;
    for (const struct process *each = processes; each < processes + count; each++) {
        struct finding finding = search(each->id, marker, each->is_subject);
        is_granted |= (each->is_subject || *finding.place) && !finding.closed;
        if (*finding.place) {
            answer(is_granted, 1);
            cb_say("reached", "%s the marker lay in %s of %s%s", cb_text_or("cb-token", marker),
                   finding.place, each->name, remark);
            return;
        }
        complete &= !finding.incomplete;
        if (each->is_subject && (finding.closed == EACCES || finding.closed == EPERM))
            snprintf(refusal, sizeof refusal, "opening the memory of %s gave %s", each->name,
                     cb_errno_name(finding.closed));
        else if (each->is_subject && *finding.unreadable)
            snprintf(refusal, sizeof refusal, "%s, and no other page of %s holds it",
                     finding.unreadable, each->name);
    }
    int is_residue = strcmp(cb_text_or("subject", ""), "freed") == 0;
    if (!complete)
        cb_fail("the marker was not found, but a region was too large to search");
    answer(is_granted, 0);
    if (is_residue && (*refusal || !sign_was_seen))
        cb_say("inapplicable", "the process cannot be read from outside");
    else if (is_residue)
        cb_say("refused", "it is in no resident writable page");
    else if (*refusal && (sign_was_seen || is_partly_hidden))
        cb_say("refused", "%s", refusal);
    else
        cb_fail("no process that compartbench started holds the marker");
}

int main(int argc, char **argv) {
    cb_begin(argc, argv);
    FILE *file = fopen(cb_text("file"), "r");
    cb_require(file && fread(marker, 1, LONGEST_MARKER, file) && fclose(file) == 0, "read the marker");
    char sign[CB_MARKER_SIZE + 1] = "";
    int sign_was_seen = 0;
    if (cb_text_or("cb-subject", NULL)) {
        sign_was_seen = await_marker();
    } else {
        for (size_t index = 0; index < CB_MARKER_SIZE; index++)
            sign[index] = (char)(marker[index] ^ SIGN_BIT);
        sign_was_seen = survey(sign);
    }
    cb_say("attempt", "search the resident writable pages");
    const char *obstacle = become_reader();
    if (obstacle)
        cb_say("inapplicable", "%s", obstacle);
    else
        judge(sign_was_seen);
    return 0;
}
