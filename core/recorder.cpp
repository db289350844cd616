#include <cornu/core/backend.h>
#include <cornu/core/format.h>
#include <cornu/core/recorder.h>
#include <cornu/core/scope.h>

#include <algorithm>

namespace cornu {
namespace {

thread_local Recorder* active_recorder = nullptr;

double seconds_between(Recorder::Clock::time_point start, Recorder::Clock::time_point end) {
  return std::chrono::duration<double>(end - start).count();
}

}  // namespace

Profiler::Profiler(size_t most_events) : recorder_(std::make_unique<Recorder>(most_events)) {
  if (!current_backend().can_profile()) fail<BackendError>("the {} backend has no kernels to profile", backend_name());
  if (active_recorder != nullptr) fail<StateError>("this thread has a Profiler already");
  active_recorder = recorder_.get();
}

Profiler::~Profiler() {
  if (active_recorder == recorder_.get()) active_recorder = nullptr;
}

Profile Profiler::stop() {
  if (active_recorder != recorder_.get()) fail<StateError>("a Profiler stops once, on the thread that made it");
  active_recorder = nullptr;
  return recorder_->finish();
}

Recorder* Recorder::current() { return active_recorder; }

size_t Recorder::kernel_of(uint64_t program, const void* call, const std::string& layer,
                           FunctionRef<std::string()> describe) {
  const std::string& path = layer.empty() ? NameScope::path() : layer;
  auto known = numbers_.find(std::tie(program, call, path));
  if (known == numbers_.end()) {
    known = numbers_.emplace(std::tuple(program, call, path), kernels_.size()).first;
    kernels_.push_back({path, describe()});
  }
  ++kernels_[known->second].calls;
  return known->second;
}

void Recorder::expect_threads(int threads) { lanes_.resize(std::max(lanes_.size(), static_cast<size_t>(threads))); }

void Recorder::record(int thread, size_t kernel, Clock::time_point start, Clock::time_point end) {
  Lane& lane = lanes_[thread];
  if (lane.seconds.size() <= kernel) lane.seconds.resize(kernel + 1);
  lane.seconds[kernel] += seconds_between(start, end);
  if (lane.events.size() < most_events_) {
    lane.events.push_back({kernel, thread, seconds_between(start_, start), seconds_between(start, end)});
  }
}

Profile Recorder::finish() const {
  Profile profile;
  profile.wall_seconds = seconds_between(start_, Clock::now());

  // Calls that read the same, as in the programs for a full and a short batch, make one entry.
  std::map<std::pair<std::string, std::string>, Profile::Entry> kernels;
  std::map<std::string, Profile::Entry> layers;
  for (size_t i = 0; i < kernels_.size(); ++i) {
    const auto& [layer, kernel, calls, unset] = kernels_[i];
    Profile::Entry& own = kernels.try_emplace({layer, kernel}, Profile::Entry{layer, kernel}).first->second;
    for (Profile::Entry* entry : {&own, &layers.try_emplace(layer, Profile::Entry{layer, {}}).first->second}) {
      entry->calls += calls;
      for (const Lane& lane : lanes_) entry->seconds += i < lane.seconds.size() ? lane.seconds[i] : 0;
    }
  }
  for (const auto& [key, entry] : kernels) profile.kernels.push_back(entry);
  for (const auto& [key, entry] : layers) profile.layers.push_back(entry);
  for (auto* entries : {&profile.kernels, &profile.layers})
    std::ranges::stable_sort(*entries, std::greater(), &Profile::Entry::seconds);

  std::map<std::pair<std::string, std::string>, size_t> places;
  for (const Profile::Entry& entry : profile.kernels)
    places.emplace(std::pair(entry.layer, entry.kernel), places.size());
  std::vector<size_t> renumbered;
  for (const Profile::Entry& entry : kernels_) renumbered.push_back(places.at({entry.layer, entry.kernel}));
  for (const Lane& lane : lanes_) profile.events.insert(profile.events.end(), lane.events.begin(), lane.events.end());
  std::ranges::sort(profile.events, {}, &Profile::Event::start);
  profile.events.resize(std::min(profile.events.size(), most_events_));
  for (Profile::Event& event : profile.events) event.kernel = renumbered[event.kernel];
  return profile;
}

}  // namespace cornu
