// grpc-client PORT plain|tls KEY_FOLDER CHANNELS STREAMS SIZE WARM_UP_NS DURATION_NS
// Keeps one message in flight on each stream, and checks every reply. Streams take turns at the
// two services. The warm-up starts once every stream has had a reply.
#include "services.h"
#include "wire.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <deque>
#include <thread>
#include <utility>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::nanoseconds;

struct Tally {
    size_t answered_streams = 0, wrong = 0;
    std::vector<nanoseconds::rep> latencies;
};

class Stream {
  public:
    Stream(grpc::GenericStub &stub, grpc::CompletionQueue &queue, size_t number, size_t size)
        : is_chat_(number % 2 == 0), serial_(uint64_t{number} << 32U), request_(size, 'x'),
          stream_(stub.PrepareCall(&context_, is_chat_ ? chat_method : payments_method, &queue)) {
        stream_->StartCall(this);
    }

    void advance(Tally &tally) {
        if (state_ == State::writing) {
            state_ = State::reading;
            stream_->Read(&reply_, this);
            return;
        }
        const auto now = Clock::now();
        if (state_ == State::reading) {
            if (!is_chat_)
                std::reverse(request_.begin(), request_.end());
            tally.wrong += to_text(reply_) != request_;
            tally.latencies.push_back(nanoseconds(now - sent_).count());
            tally.answered_streams += !std::exchange(answered_, true);
        }
        serial_++;
        std::memcpy(request_.data(), &serial_, std::min(sizeof serial_, request_.size()));
        sent_ = now;
        state_ = State::writing;
        stream_->Write(to_buffer(request_), this);
    }

  private:
    enum class State { starting, writing, reading };

    bool is_chat_, answered_ = false;
    uint64_t serial_;
    std::string request_;
    grpc::ClientContext context_;
    std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
    grpc::ByteBuffer reply_;
    Clock::time_point sent_;
    State state_ = State::starting;
};

template <typename Condition>
void pump_while(grpc::CompletionQueue &queue, Tally &tally, Condition more) {
    while (more()) {
        void *tag = nullptr;
        bool ok = false;
        if (!queue.Next(&tag, &ok) || !ok) {
            std::fputs("error: a stream to the server broke\n", stderr);
            std::_Exit(1);
        }
        static_cast<Stream *>(tag)->advance(tally);
    }
}

std::shared_ptr<grpc::Channel> open_channel(char **argv) {
    grpc::ChannelArguments options;
    // Or channels to one address would share one connection.
    options.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    options.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    // A slow sandbox takes long over many handshakes at once.
    options.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 120000);
    options.SetSslTargetNameOverride("localhost");
    const auto credentials =
        std::string(argv[2]) == "tls"
            ? grpc::SslCredentials({read_file(std::string(argv[3]) + "/certificate.pem"), "", ""})
            : grpc::InsecureChannelCredentials();
    return grpc::CreateCustomChannel(std::string("ipv4:127.0.0.1:") + argv[1], credentials,
                                     options);
}

void say(const char *line) {
    std::puts(line);
    std::fflush(stdout);
}

} // namespace

int main(int argc, char **argv) {
    if (argc != 9) {
        std::fputs("usage: grpc-client PORT plain|tls KEY_FOLDER CHANNELS STREAMS SIZE WARM_UP_NS "
                   "DURATION_NS\n",
                   stderr);
        return 2;
    }
    const auto number = [argv](int index) { return std::strtoull(argv[index], nullptr, 10); };
    grpc::CompletionQueue queue;
    std::deque<grpc::GenericStub> stubs;
    std::deque<Stream> streams;
    while (stubs.size() < number(4)) {
        stubs.emplace_back(open_channel(argv));
        while (streams.size() < stubs.size() * number(5))
            streams.emplace_back(stubs.back(), queue, streams.size(), number(6));
    }

    Tally tally;
    pump_while(queue, tally, [&] { return tally.answered_streams < streams.size(); });
    auto end = Clock::now() + nanoseconds(number(7));
    pump_while(queue, tally, [&] { return Clock::now() < end; });
    const size_t untimed = tally.latencies.size();
    tally = {};
    say("@cb begin");
    const auto start = Clock::now();
    end = start + nanoseconds(number(8));
    // Replies come in bursts, so a window must be as long as one turn of all the streams.
    auto &times = tally.latencies;
    pump_while(queue, tally, [&] { return times.size() < streams.size() || Clock::now() < end; });
    const long long elapsed = nanoseconds(Clock::now() - start).count();
    say("@cb end");
    // Closing thousands of streams is work for the server, which must come after its reading.
    std::this_thread::sleep_for(std::chrono::milliseconds(50));

    std::sort(times.begin(), times.end());
    const auto percentile = [&times](size_t share) -> long long {
        return times[(times.size() * share + 99) / 100 - 1];
    };
    std::printf("replies=%zu wrong=%zu untimed=%zu elapsed=%lld median=%lld p99=%lld max=%lld\n",
                times.size(), tally.wrong, untimed, elapsed, percentile(50), percentile(99),
                percentile(100));
    std::fflush(stdout);
    std::_Exit(0);
}
