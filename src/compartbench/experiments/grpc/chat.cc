#include "services.h"

#include <array>

std::string chat_post(const std::string &message) {
    static std::array<std::string, 256> history;
    static size_t posts;
    return history[posts++ % history.size()] = message;
}
