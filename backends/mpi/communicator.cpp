#include <cornu/core/distribution/communicator.h>
#include <cornu/core/format.h>

#include <mpi.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <utility>

namespace cornu::distribution {
namespace {

std::atomic<int> unclosed = 0;

void require_success(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  fail<BackendError>("MPI failed: {}", text.data());
}

bool has_ended() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

/// MPI starts only once in a process, so it stays until the end. Ending it waits for the other ranks.
void end_mpi() {
  if (unclosed == 0 && !has_ended()) MPI_Finalize();
}

MPI_Comm find_ranks(const void* handle, size_t size) {
  if (has_ended()) fail<StateError>("MPI_Finalize has been called");
  int started = 0;
  MPI_Initialized(&started);
  if (handle == nullptr) {
    if (started != 0) return MPI_COMM_WORLD;
    int level = 0;
    require_success(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level));
    std::atexit(&end_mpi);
    return MPI_COMM_WORLD;
  }
  if (started == 0 || size != sizeof(MPI_Comm)) {
    fail("expected an MPI_Comm, after MPI_Init, of the MPI library that Cornu was built with");
  }
  MPI_Comm given = MPI_COMM_NULL;
  std::memcpy(static_cast<void*>(&given), handle, size);
  if (given == MPI_COMM_NULL) fail("the communicator is MPI_COMM_NULL");
  return given;
}

MPI_Datatype type_of(DType dtype) {
  switch (dtype) {
    case DType::Float32: return MPI_FLOAT;
    case DType::Float64: return MPI_DOUBLE;
    case DType::Int32: return MPI_INT32_T;
    case DType::Int64: return MPI_INT64_T;
    default: fail<BackendError>("MPI can't sum {}", dtype);
  }
}

int count_of(int64_t count) {
  if (!std::in_range<int>(count)) fail<BackendError>("MPI can't send {} elements at once", count);
  return static_cast<int>(count);
}

class MpiCommunicator final : public Communicator {
 public:
  /// A copy keeps these messages apart from the host program's.
  explicit MpiCommunicator(MPI_Comm ranks) {
    require_success(MPI_Comm_dup(ranks, &ranks_));
    ++unclosed;
    MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_RETURN);
    MPI_Comm_rank(ranks_, &share_.rank);
    MPI_Comm_size(ranks_, &share_.ranks);
  }

  Share share() const override { return share_; }

  void start_sum(const void* terms, void* sums, int64_t count, DType dtype) override {
    require_success(MPI_Iallreduce(terms, sums, count_of(count), type_of(dtype), MPI_SUM, ranks_, next_request()));
  }

  void start_maximum(std::span<int64_t> values) override {
    require_success(MPI_Iallreduce(MPI_IN_PLACE, values.data(), count_of(std::ssize(values)), MPI_INT64_T, MPI_MAX,
                                   ranks_, next_request()));
  }

  void start_broadcast(std::span<std::byte> bytes, int root) override {
    require_success(MPI_Ibcast(bytes.data(), count_of(std::ssize(bytes)), MPI_BYTE, root, ranks_, next_request()));
  }

  void advance() override {
    if (!requests_.empty()) test(requests_.back());
  }

  bool try_finish() override {
    const bool ended = test(requests_.front());
    if (ended) requests_.pop_front();
    return ended;
  }

  void close() override {
    MPI_Comm_free(&ranks_);
    --unclosed;
  }

 private:
  MPI_Request* next_request() {
    if (has_ended()) fail<StateError>("MPI_Finalize was called while a DataParallel lived");
    return &requests_.emplace_back(MPI_REQUEST_NULL);
  }

  static bool test(MPI_Request& request) {
    int ended = 0;
    require_success(MPI_Test(&request, &ended, MPI_STATUS_IGNORE));
    return ended != 0;
  }

  MPI_Comm ranks_ = MPI_COMM_NULL;
  Share share_;
  std::deque<MPI_Request> requests_;
};

}  // namespace
}  // namespace cornu::distribution

cornu::distribution::Communicator* cornu_create_communicator(const void* handle, size_t size) {
  return new cornu::distribution::MpiCommunicator(cornu::distribution::find_ranks(handle, size));
}
