/* Is loaded and started as any preloaded library is, and changes nothing. */
static volatile int started;

__attribute__((constructor)) static void start(void) {
    started = 1;
}
