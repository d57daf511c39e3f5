// grpc-server PORT plain|tls KEY_FOLDER
// One thread answers every message of every stream, from one completion queue.
#include "services.h"
#include "wire.h"

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>

#include <csignal>
#include <cstdio>

namespace {

// Owns itself, from the wait for a call until that call has finished.
class Stream {
  public:
    Stream(grpc::AsyncGenericService &service, grpc::ServerCompletionQueue &queue)
        : service_(service), queue_(queue) {
        service.RequestCall(&context_, &stream_, &queue, &queue, this);
    }

    void advance(bool ok) {
        if (state_ == State::finishing || (state_ == State::waiting && !ok)) {
            delete this;
        } else if (state_ == State::waiting) {
            new Stream(service_, queue_);
            is_chat_ = context_.method() == chat_method;
            if (is_chat_ || context_.method() == payments_method)
                read();
            else
                finish({grpc::StatusCode::UNIMPLEMENTED, "no such method"});
        } else if (!ok) {
            finish(grpc::Status::OK);
        } else if (state_ == State::reading) {
            const std::string request = to_text(message_);
            state_ = State::writing;
            stream_.Write(to_buffer(is_chat_ ? chat_post(request) : payments_pay(request)), this);
        } else {
            read();
        }
    }

  private:
    enum class State { waiting, reading, writing, finishing };

    void read() {
        state_ = State::reading;
        stream_.Read(&message_, this);
    }

    void finish(const grpc::Status &status) {
        state_ = State::finishing;
        stream_.Finish(status, this);
    }

    grpc::AsyncGenericService &service_;
    grpc::ServerCompletionQueue &queue_;
    grpc::GenericServerContext context_;
    grpc::GenericServerAsyncReaderWriter stream_{&context_};
    grpc::ByteBuffer message_;
    State state_ = State::waiting;
    bool is_chat_ = false;
};

std::shared_ptr<grpc::ServerCredentials> credentials(const std::string &security,
                                                     const std::string &keys) {
    if (security != "tls")
        return grpc::InsecureServerCredentials();
    grpc::SslServerCredentialsOptions options;
    options.pem_key_cert_pairs.push_back(
        {read_file(keys + "/key.pem"), read_file(keys + "/certificate.pem")});
    return grpc::SslServerCredentials(options);
}

} // namespace

int main(int argc, char **argv) {
    if (argc != 4) {
        std::fputs("usage: grpc-server PORT plain|tls KEY_FOLDER\n", stderr);
        return 2;
    }
    std::signal(SIGTERM, [](int) { std::_Exit(0); });
    grpc::AsyncGenericService service;
    grpc::ServerBuilder builder;
    // gRPC would otherwise share a port that another server holds, and with it the load.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddListeningPort(std::string("127.0.0.1:") + argv[1], credentials(argv[2], argv[3]));
    builder.RegisterAsyncGenericService(&service);
    const auto queue = builder.AddCompletionQueue();
    const auto server = builder.BuildAndStart();
    if (!server) {
        std::fprintf(stderr, "error: cannot serve on port %s\n", argv[1]);
        std::_Exit(1);
    }
    new Stream(service, *queue);
    void *tag = nullptr;
    for (bool ok = false; queue->Next(&tag, &ok);)
        static_cast<Stream *>(tag)->advance(ok);
}
