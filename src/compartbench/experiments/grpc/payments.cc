#include "services.h"

#include <array>
#include <cstdint>

// The first byte of an order names the account, and the last is the amount.
std::string payments_pay(const std::string &order) {
    static std::array<uint64_t, 256> balances;
    if (!order.empty())
        balances[static_cast<unsigned char>(order.front())] +=
            static_cast<unsigned char>(order.back());
    return {order.rbegin(), order.rend()};
}
