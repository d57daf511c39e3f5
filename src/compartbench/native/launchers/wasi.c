/* wasi --compile MODULE OUTPUT
 * wasi [--read DIR] [--write DIR]... -- COMPILED [ARGUMENT...]
 * Runs a WASI program on wasmtime's C library, so that no interpreter's start is in the figures.
 * The wasmtime wheel has no headers; these declarations match the version that we pin. */
#include "launcher.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TRAPPED = 134 };

struct bytes {
    size_t size;
    char *data;
};
struct function {
    uint64_t store;
    void *private;
};
typedef struct opaque *handle;

handle wasm_engine_new(void);
handle wasmtime_module_new(handle engine, const char *wasm, size_t size, handle *module);
handle wasmtime_module_serialize(handle module, struct bytes *out);
handle wasmtime_module_deserialize_file(handle engine, const char *path, handle *module);
handle wasmtime_store_new(handle engine, void *data, void (*finalizer)(void *));
handle wasmtime_store_context(handle store);
handle wasi_config_new(void);
bool wasi_config_set_argv(handle config, size_t count, char **argv);
void wasi_config_inherit_env(handle config);
void wasi_config_inherit_stdin(handle config);
void wasi_config_inherit_stdout(handle config);
void wasi_config_inherit_stderr(handle config);
bool wasi_config_preopen_dir(handle config, const char *path, const char *guest, bool writable);
handle wasmtime_context_set_wasi(handle context, handle config);
handle wasmtime_linker_new(handle engine);
handle wasmtime_linker_define_wasi(handle linker);
handle wasmtime_linker_module(handle linker, handle context, const char *name, size_t length,
                              handle module);
handle wasmtime_linker_get_default(handle linker, handle context, const char *name, size_t length,
                                   struct function *function);
handle wasmtime_func_call(handle context, const struct function *function, const void *arguments,
                          size_t argument_count, void *results, size_t result_count, handle *trap);
bool wasmtime_error_exit_status(handle error, int *status);
void wasmtime_error_message(handle error, struct bytes *message);
void wasm_trap_message(handle trap, struct bytes *message);

static void check(handle error) {
    if (!error)
        return;
    int status;
    if (wasmtime_error_exit_status(error, &status))
        exit(status);
    struct bytes message;
    wasmtime_error_message(error, &message);
    fprintf(stderr, "wasmtime: %.*s\n", (int)message.size, message.data);
    exit(CANNOT_CONFINE);
}

static void compile(handle engine, const char *source, const char *output) {
    struct stat facts;
    FILE *file = fopen(source, "rb");
    require(file && stat(source, &facts) == 0, "open the module");
    size_t size = (size_t)facts.st_size;
    char *wasm = malloc(size + 1);
    require(wasm && fread(wasm, 1, size, file) == size && fclose(file) == 0, "read the module");
    handle module;
    struct bytes compiled;
    check(wasmtime_module_new(engine, wasm, size, &module));
    free(wasm);
    check(wasmtime_module_serialize(module, &compiled));
    file = fopen(output, "wb");
    require(file && fwrite(compiled.data, 1, compiled.size, file) == compiled.size &&
                fclose(file) == 0,
            "write the compiled module");
}

/* WASI grants directories only, so a path that is a single file stays out of reach. */
static void grant(handle config, const char *path, bool writable) {
    struct stat facts;
    struct stat here;
    if (stat(path, &facts) < 0 || !S_ISDIR(facts.st_mode))
        return;
    require(wasi_config_preopen_dir(config, path, path, writable), "open a granted directory");
    if (stat(".", &here) == 0 && here.st_dev == facts.st_dev && here.st_ino == facts.st_ino)
        require(wasi_config_preopen_dir(config, path, ".", writable), "open this directory");
}

static handle configure(char **argv, char **program, size_t count) {
    handle config = wasi_config_new();
    require(wasi_config_set_argv(config, count, program), "pass arguments that are not UTF-8");
    wasi_config_inherit_env(config);
    wasi_config_inherit_stdin(config);
    wasi_config_inherit_stdout(config);
    wasi_config_inherit_stderr(config);
    for (char **option = argv + 1; option < program - 2; option += 2)
        grant(config, option[1], strcmp(*option, "--write") == 0);
    return config;
}

int main(int argc, char **argv) {
    handle engine = wasm_engine_new();
    if (argc == 4 && strcmp(argv[1], "--compile") == 0) {
        compile(engine, argv[2], argv[3]);
        return 0;
    }
    char **program = program_of(argv);
    handle module;
    check(wasmtime_module_deserialize_file(engine, program[0], &module));
    handle context = wasmtime_store_context(wasmtime_store_new(engine, NULL, NULL));
    handle config = configure(argv, program, (size_t)(argv + argc - program));
    check(wasmtime_context_set_wasi(context, config));
    handle linker = wasmtime_linker_new(engine);
    check(wasmtime_linker_define_wasi(linker));
    check(wasmtime_linker_module(linker, context, "", 0, module));
    struct function start;
    check(wasmtime_linker_get_default(linker, context, "", 0, &start));
    handle trap = NULL;
    check(wasmtime_func_call(context, &start, NULL, 0, NULL, 0, &trap));
    if (!trap)
        return 0;
    struct bytes message;
    wasm_trap_message(trap, &message);
    fprintf(stderr, "%.*s\n", (int)message.size, message.data);
    return TRAPPED;
}
