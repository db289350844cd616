#pragma once
// The ranks of a DataParallel, for Cornu's own code.

#include <cornu/core/distribution/communicator.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace cornu::distribution {

/// Something that must be the same on all ranks. `subject` is a plural, such as "batch sizes".
struct Fact {
  std::string_view subject;
  std::string_view value;
};

/// Ranks that exchange different things would hang, or mix them up. So each exchange follows a call of `agree`, which
/// is the same operation wherever it is made: two ranks at different places meet there, and both throw.
class Group : public std::enable_shared_from_this<Group> {
 public:
  static constexpr size_t kMostVotes = 6;

  Group(std::unique_ptr<Communicator> communicator, double timeout_seconds);

  const Share& share() const { return share_; }
  /// No other group of this process has it, and it is not 0.
  uint64_t id() const { return id_; }

  /// Throws a StateError on every rank unless all are at that `place`, with the same facts. Each vote becomes the
  /// largest of any rank.
  void agree(std::string_view place, std::initializer_list<Fact> facts = {}, std::span<int64_t> votes = {});
  /// Waits until all ranks have called this, or for so long. Until then, the others' `agree` throws.
  void leave(double seconds) noexcept;

  void broadcast(std::span<std::byte> bytes, int root = 0);
  template <class T>
  void broadcast_value(T& value, int root = 0) {
    broadcast(std::as_writable_bytes(std::span(&value, 1)), root);
  }
  void take_maximum(std::span<int64_t> values);
  /// Each rank's values, in the order of the ranks.
  std::vector<double> gather(std::span<const double> values);

  /// Sums end in the order in which they start.
  void start_sum(const void* terms, void* sums, int64_t count, DType dtype);
  void advance();
  void finish();

  /// What a backend keeps for these ranks, under a key of its own.
  std::shared_ptr<void>& attachment(const void* key) { return attachments_[key]; }
  bool has_attachments() const { return !attachments_.empty(); }

 private:
  Communicator& communicator();
  bool is_unanimous(std::string_view place, std::initializer_list<Fact> facts, std::span<int64_t> votes);
  std::string find_difference(std::string_view place, std::initializer_list<Fact> facts);
  std::vector<std::string> lines_of(int root, const std::vector<std::string>& own);

  std::unique_ptr<Communicator> communicator_;
  Share share_;
  uint64_t id_;
  double timeout_seconds_;
  /// Whether it has been left, or an operation may never end.
  bool over_ = false;
  std::vector<int64_t> maxima_;
  std::map<const void*, std::shared_ptr<void>> attachments_;
};

/// The group that this thread's steps run on, or null.
Group*& current_group();

/// Whether this thread belongs to a rank other than 0, which neither prints nor writes files.
bool is_follower();

/// Adds bytes to a checksum that is the same on every machine.
uint32_t checksum(uint32_t before, std::string_view bytes);

}  // namespace cornu::distribution
