#include <cornu/core/backend.h>
#include <cornu/core/distribution/data_parallel.h>
#include <cornu/core/distribution/group.h>
#include <cornu/core/format.h>
#include <cornu/core/module.h>
#include <cornu/core/placement.h>
#include <cornu/core/random/global_state.h>

#include <sched.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <cstring>
#include <utility>

namespace cornu {
namespace {

using distribution::current_group;
using distribution::Group;

/// How long a rank that an exception is ending gives the others to notice.
constexpr double kPartingSeconds = 10;

std::unique_ptr<distribution::Communicator> open_communicator(const void* handle, size_t size) {
  if (access(module_path("mpi").c_str(), F_OK) != 0) {
    fail<BackendError>("data-parallel training needs {}, which is built where MPI is found", module_path("mpi"));
  }
  const auto create =
      reinterpret_cast<decltype(&cornu_create_communicator)>(module_symbol("mpi", "cornu_create_communicator"));
  return std::unique_ptr<distribution::Communicator>(create(handle, size));
}

Placement find_placement(Group& group) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) != 0) std::memset(&cores, -1, sizeof(cores));
  std::array<uint32_t, sizeof(cores) / sizeof(uint32_t)> masks{};
  std::memcpy(masks.data(), &cores, sizeof(cores));
  std::vector<double> own{static_cast<double>(distribution::checksum(0, host.data()))};
  own.insert(own.end(), masks.begin(), masks.end());

  const std::vector<double> all = group.gather(own);
  Placement placement{.local_rank = 0, .neighbours = 0};
  for (int rank = 0; rank < group.share().ranks; ++rank) {
    const std::span<const double> other = std::span(all).subspan(rank * own.size(), own.size());
    if (other[0] != own[0]) continue;
    const auto are_apart = [](uint32_t ours, double theirs) { return (ours & static_cast<uint32_t>(theirs)) == 0; };
    placement.local_rank += rank < group.share().rank ? 1 : 0;
    placement.neighbours += std::ranges::equal(masks, other.subspan(1), are_apart) ? 0 : 1;
  }
  return placement;
}

}  // namespace

DataParallel::DataParallel(const void* communicator, size_t size, const DataParallelOptions& options)
    : exceptions_before_(std::uncaught_exceptions()) {
  if (!(options.timeout_seconds > 0)) {
    fail("DataParallel: timeout_seconds must be positive, got {}", options.timeout_seconds);
  }
  if (current_group() != nullptr) fail<StateError>("this thread already has a DataParallel");
  group_ = std::make_shared<Group>(open_communicator(communicator, size), options.timeout_seconds);
  try {
    group_->agree("the start", {{"versions of Cornu", version()}});
    set_placement(find_placement(*group_));
    random::GlobalState random_state = random::global_state();
    group_->agree("the choice of a seed");
    group_->broadcast_value(random_state);
    random::set_global_state(random_state);
  } catch (...) {
    group_->leave(kPartingSeconds);
    throw;
  }
  current_group() = group_.get();
}

DataParallel::~DataParallel() {
  current_group() = nullptr;
  try {
    const Device* device = group_->has_attachments() ? current_backend().device() : nullptr;
    if (device != nullptr) device->wait();  // The other ranks may need what it has queued.
  } catch (const std::exception&) {         // NOLINT(bugprone-empty-catch): the next use of the device reports it
  }
  group_->leave(std::uncaught_exceptions() > exceptions_before_ ? kPartingSeconds : INFINITY);
  set_placement({.local_rank = placement().local_rank});  // Its models stay on their GPU.
}

int DataParallel::rank() const { return group_->share().rank; }
int DataParallel::size() const { return group_->share().ranks; }
void DataParallel::barrier() const { group_->agree("a barrier"); }

DataParallel::Alone::Alone() : group_(std::exchange(current_group(), nullptr)) {}
DataParallel::Alone::~Alone() { current_group() = group_; }

}  // namespace cornu
