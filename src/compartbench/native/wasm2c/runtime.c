/* wabt's own run-time, from where it is installed, with its traps sent to sandbox.c. */
#include <wasm-rt.h>

void sandbox_trap(wasm_rt_trap_t trap);
#define WASM_RT_TRAP_HANDLER sandbox_trap

// NOLINTBEGIN(bugprone-suspicious-include)
#include <wasm-rt-impl.c>
#if __has_include(<wasm-rt-mem-impl.c>)
#include <wasm-rt-mem-impl.c>
#endif
// NOLINTEND(bugprone-suspicious-include)
