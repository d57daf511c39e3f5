from measuring import measure
from support import need

WALLS = ["library-process", "library-process-spin", "library-wasm"]
FILES = {
    "experiment.toml": """
[metrics.time]
unit = "ns"
[libraries.mixer]
sources = ["mixer.c"]
functions = ["f64 mix(i32, in, f64, out, i64, in, u32, u64)", "void count()", "i64 counted()"]
""",
    "mixer.c": """
#include "libmixer.h"
static int64_t calls;
double mix(int32_t a, const void *b, size_t nb, double c, void *d, size_t nd, int64_t e,
           const void *f, size_t nf, uint32_t g, uint64_t h) {
    ((char *)d)[nd - 1] = ((const char *)b)[nb - 1] + ((const char *)f)[nf - 1];
    return a * c + (double)(e >> 33) + g + (double)(h >> 60);
}
void count(void) { calls--; }
int64_t counted(void) { return calls; }
""",
    "main.c": """
#include "compartbench.h"
#include "libmixer.h"
#include <sys/wait.h>
#include <unistd.h>
static char large[300001];
static int mixes(void) {
    char out[3] = {7, 8, 9};
    large[sizeof large - 1] = 5;
    double sum = mix(-3, "ab", 2, 0.5, out, 3, -(1LL << 40), large, sizeof large,
                     4000000000U, ~0ULL);
    return sum == -1.5 - 128 + 4e9 + 15 && out[0] == 7 && out[2] == 'b' + 5;
}
static void set_up(void) {
    int status = 1;
    if (fork() == 0) _exit(!mixes());
    wait(&status);
    cb_require(status == 0, "call from a child");
}
static uint64_t run(uint64_t iterations) {
    uint64_t start = cb_now(), sum = 0;
    for (uint64_t i = 0; i < iterations; i++) {
        int64_t before = counted();
        count();
        sum += mixes() && counted() == before - 1;
    }
    cb_add_time("time", start, iterations);
    return sum;
}
int main(int c, char **v) { return cb_main(c, v, &(struct cb_workload){set_up, run, 0}); }
""",
}


def test_one_description_binds_any_library(tmp_path):
    need("clang", "wasm-ld", "wasm2c")
    (folder := tmp_path / "mixing").mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    found = measure(
        tmp_path,
        mechanisms=["native", *WALLS],
        experiments=f"call,cpu,{folder}",
        params="kind=math,int,size=0,4KiB",
    )
    assert not found.failures
    for wall in WALLS:
        ran = [(c.experiment, *c.params.values()) for c in found.cells if c.mechanism == wall]
        assert ran == [("call", 0), ("call", 4096), ("cpu", "math"), ("mixing",)]
    assert {each.what for each in found.manifest.skipped} == {
        f"cpu kind=int under {w}" for w in WALLS
    }
