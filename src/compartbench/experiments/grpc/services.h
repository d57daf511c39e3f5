// The two services. Each is a shared library of its own, and knows nothing of the other.
#ifndef SERVICES_H
#define SERVICES_H

#include <string>

constexpr const char *chat_method = "/compartbench.Chat/Post";
constexpr const char *payments_method = "/compartbench.Payments/Pay";

// Keeps the message in the room's history, and returns it.
std::string chat_post(const std::string &message);
// Books the order, and returns its receipt: the order backwards.
std::string payments_pay(const std::string &order);

#endif
