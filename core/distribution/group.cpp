#include <cornu/core/distribution/group.h>
#include <cornu/core/format.h>

#include <zlib.h>

#include <array>
#include <atomic>
#include <chrono>
#include <thread>

namespace cornu::distribution {
namespace {

std::atomic<uint64_t> last_group_id = 0;

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

Group::Group(std::unique_ptr<Communicator> communicator, double timeout_seconds)
    : communicator_(std::move(communicator)),
      share_(communicator_->share()),
      id_(++last_group_id),
      timeout_seconds_(timeout_seconds) {}

Communicator& Group::communicator() {
  if (over_) fail<StateError>("the ranks have lost touch with each other");
  return *communicator_;
}

void Group::advance() {
  if (!over_) communicator_->advance();
}

void Group::finish() {
  // Messages move only while MPI is called, so only a long wait sleeps.
  constexpr double kAwakeSeconds = 0.1;
  Communicator& ranks = communicator();
  over_ = true;
  for (const auto start = std::chrono::steady_clock::now(); !ranks.try_finish();) {
    const double waited = seconds_since(start);
    if (waited > timeout_seconds_) {
      fail<BackendError>("rank {} has waited {} seconds for the other ranks, which is its timeout", share_.rank,
                         timeout_seconds_);
    }
    waited < kAwakeSeconds ? std::this_thread::yield() : std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  over_ = false;
}

void Group::start_sum(const void* terms, void* sums, int64_t count, DType dtype) {
  communicator().start_sum(terms, sums, count, dtype);
}

void Group::broadcast(std::span<std::byte> bytes, int root) {
  constexpr size_t kMostBytes = size_t{1} << 30U;
  for (size_t done = 0; done < bytes.size(); done += kMostBytes) {
    communicator().start_broadcast(bytes.subspan(done, std::min(kMostBytes, bytes.size() - done)), root);
    finish();
  }
}

void Group::take_maximum(std::span<int64_t> values) {
  // After a timeout MPI still holds the memory, which therefore can't be the caller's.
  maxima_.assign(values.begin(), values.end());
  communicator().start_maximum(maxima_);
  finish();
  std::ranges::copy(maxima_, values.begin());
}

std::vector<double> Group::gather(std::span<const double> values) {
  std::vector<double> own(values.size() * share_.ranks);
  std::ranges::copy(values, own.begin() + (std::ssize(values) * share_.rank));
  std::vector<double> all(own.size());
  start_sum(own.data(), all.data(), std::ssize(all), DType::Float64);
  finish();
  return all;
}

bool Group::is_unanimous(std::string_view place, std::initializer_list<Fact> facts, std::span<int64_t> votes) {
  uint32_t digest = checksum(0, place);
  for (const Fact& fact : facts) digest = checksum(checksum(digest, "\n"), fact.value);
  std::array<int64_t, 2 + kMostVotes> message{digest, -int64_t{digest}};
  std::ranges::copy(votes, message.begin() + 2);
  take_maximum(message);
  std::copy_n(message.begin() + 2, votes.size(), votes.begin());
  return message[0] == -message[1];
}

std::vector<std::string> Group::lines_of(int root, const std::vector<std::string>& own) {
  std::vector<std::string> lines = own;
  size_t size = lines.size();
  broadcast_value(size, root);
  lines.resize(size);
  for (std::string& line : lines) {
    size = line.size();
    broadcast_value(size, root);
    line.resize(size);
    broadcast(std::as_writable_bytes(std::span(line)), root);
  }
  return lines;
}

std::string Group::find_difference(std::string_view place, std::initializer_list<Fact> facts) {
  std::vector<std::string> own{std::string(place)};
  for (const Fact& fact : facts) own.insert(own.end(), {std::string(fact.subject), std::string(fact.value)});
  const std::vector<std::string> first = lines_of(0, own);
  int64_t vote = own == first ? -share_.ranks : -share_.rank;
  take_maximum({&vote, 1});
  const std::vector<std::string> other = lines_of(static_cast<int>(-vote), own);
  if (first[0] != other[0]) {
    return strformat("the ranks must make the same calls, but rank 0 is at {} while rank {} is at {}", first[0], -vote,
                     other[0]);
  }
  const auto [ours, theirs] = std::ranges::mismatch(first, other);
  return strformat("the ranks have different {}: rank 0 has {}, but rank {} has {}", *(ours - 1), *ours, -vote,
                   *theirs);
}

void Group::agree(std::string_view place, std::initializer_list<Fact> facts, std::span<int64_t> votes) {
  if (!is_unanimous(place, facts, votes)) throw StateError(find_difference(place, facts));
}

void Group::leave(double seconds) noexcept {
  constexpr std::string_view kEnd = "the end of its work, perhaps after an error";
  timeout_seconds_ = seconds;
  try {
    while (!is_unanimous(kEnd, {}, {})) find_difference(kEnd, {});
    communicator_->close();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the launcher ends the other ranks
  }
  over_ = true;
}

Group*& current_group() {
  static thread_local Group* group = nullptr;
  return group;
}

bool is_follower() { return current_group() != nullptr && current_group()->share().rank != 0; }

uint32_t checksum(uint32_t before, std::string_view bytes) {
  if (bytes.empty()) return before;
  return static_cast<uint32_t>(crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

}  // namespace cornu::distribution
