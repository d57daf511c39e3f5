/* System V shared memory outlives a process that is killed. Needs _GNU_SOURCE. */
#ifndef SEGMENTS_H
#define SEGMENTS_H

#ifdef __FreeBSD__
#define _WANT_SYSVSHM_INTERNALS
#define _WANT_SYSVIPC_INTERNALS
#include <sys/types.h>

#include <sys/sysctl.h>
#endif
#include <stdlib.h>
#include <sys/shm.h>
#include <time.h>

/* The time rules out a stranger's older segment, whose creator once had the same id. */
static inline void segment_remove_if_made_by(int id, const struct shmid_ds *facts, pid_t creator,
                                             time_t since) {
    if (facts->shm_cpid == creator && facts->shm_ctime >= since)
        (void)shmctl(id, IPC_RMID, NULL);
}

/* Removes the segments that one of our own processes, now ended, made at or after `since`. */
static inline void segments_remove(pid_t creator, time_t since) {
#ifdef __FreeBSD__
    size_t size = 0;
    if (sysctlbyname("kern.ipc.shmsegs", NULL, &size, NULL, 0) < 0)
        return;
    struct shmid_kernel *all = malloc(size);
    if (all && sysctlbyname("kern.ipc.shmsegs", all, &size, NULL, 0) == 0)
        for (int index = 0; (size_t)index < size / sizeof *all; index++)
            segment_remove_if_made_by((all[index].u.shm_perm.seq << 16) | index, &all[index].u,
                                      creator, since);
    free(all);
#else
    union {
        struct shm_info summary;
        struct shmid_ds facts;
    } answer;
    int last = shmctl(0, SHM_INFO, &answer.facts);
    for (int index = 0; index <= last; index++) {
        int id = shmctl(index, SHM_STAT, &answer.facts);
        if (id >= 0)
            segment_remove_if_made_by(id, &answer.facts, creator, since);
    }
#endif
}

#endif
