// What the server and the client share. Messages are plain bytes, so no protoc is needed.
#ifndef WIRE_H
#define WIRE_H

#include <grpcpp/support/byte_buffer.h>

#include <fstream>
#include <iterator>
#include <string>

inline grpc::ByteBuffer to_buffer(const std::string &text) {
    grpc::Slice slice(text);
    return {&slice, 1};
}

inline std::string to_text(const grpc::ByteBuffer &buffer) {
    grpc::Slice slice;
    if (!buffer.TrySingleSlice(&slice).ok() && !buffer.DumpToSingleSlice(&slice).ok())
        return {};
    return {slice.begin(), slice.end()};
}

inline std::string read_file(const std::string &path) {
    std::ifstream file(path);
    return {std::istreambuf_iterator<char>(file), {}};
}

#endif
