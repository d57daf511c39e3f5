"""What a crossing between CHERI compartments costs, as far as published figures tell.

Jenkinson, Mazzinghi and Watson, "CHERI-based memory protection and compartmentalisation for web
services on Morello" (Capabilities Limited, 2024) give no time for one. It follows from their gRPC
throughput with and without compartments, and the calls that they counted for each message.
"""

from compartbench.policy.prediction import percent

# Messages a second without and with compartments, and calls a message: plain, then with TLS.
_GRPC = ((45_342, 39_851, 450), (31_175, 26_597, 750))
_MORELLO_CORES = 4
_ELAPSED = [(1 / walled - 1 / plain) * 1e9 / calls for plain, walled, calls in _GRPC]

# Nanoseconds: from the load having kept one core busy, to all of them.
CHERI_CROSSING = (min(_ELAPSED), max(_ELAPSED) * _MORELLO_CORES)
CHERI_SOURCE = (
    f"{CHERI_CROSSING[0]:.0f} to {CHERI_CROSSING[1]:.0f} ns a crossing and no copying, "
    "derived from published gRPC figures on Morello (Jenkinson, Mazzinghi and Watson, 2024)"
)


def show_shares(low: float, high: float) -> str:
    return "under 0.1%" if high < 1e-3 else f"+{percent(low)} to {percent(high)}"
