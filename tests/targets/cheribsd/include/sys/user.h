/* The fields that compartbench reads, with the values of sys/sys/proc.h. */
enum { SRUN = 2, SSLEEP = 3, P_KPROC = 4 };

struct kinfo_proc {
    int ki_pid;
    char ki_stat;
    long ki_flag;
};
