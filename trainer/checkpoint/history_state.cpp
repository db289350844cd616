#include <cornu/core/format.h>
#include <cornu/trainer/checkpoint/history_state.h>

#include <algorithm>

namespace cornu::checkpoint {
namespace {

template <class T>
Config write_numbers(const std::vector<T>& numbers, Record& record) {
  return record.add({Tensor(numbers, {std::ssize(numbers)})}).items().front();
}

template <class T>
std::vector<T> read_numbers(const Config& position, const Record& record) {
  const Tensor tensor = record.get(Config::list({position})).front();
  const std::span<const T> numbers = tensor.data<T>();
  return {numbers.begin(), numbers.end()};
}

}  // namespace

// Most epochs log the same names, so each layout, a dict from name to count of numbers, is stored once.
Config write_logs(std::span<const Logs> logs, Record& record) {
  std::vector<Config> layouts;
  Ints choices;
  std::vector<double> numbers;
  for (const Logs& entry : logs) {
    Config layout = Config::dict();
    for (size_t i = 0; i < entry.size(); ++i) {
      layout.set(entry.names()[i], entry.values(i).size());
      numbers.insert(numbers.end(), entry.values(i).begin(), entry.values(i).end());
    }
    const auto same = [&](const Config& known) { return known.keys() == layout.keys() && known == layout; };
    choices.push_back(std::ranges::find_if(layouts, same) - layouts.begin());
    if (choices.back() == std::ssize(layouts)) layouts.push_back(std::move(layout));
  }
  return Config::dict({{"layouts", Config::list(std::move(layouts))},
                       {"choices", write_numbers(choices, record)},
                       {"numbers", write_numbers(numbers, record)}});
}

std::vector<Logs> read_logs(const Config& section, const Record& record) {
  const std::vector<Config>& layouts = section["layouts"].items();
  const auto numbers = read_numbers<double>(section["numbers"], record);
  std::span<const double> rest = numbers;
  std::vector<Logs> logs;
  for (const int64_t choice : read_numbers<int64_t>(section["choices"], record)) {
    if (choice < 0 || choice >= std::ssize(layouts)) fail("its logs have no layout {}", choice);
    const Config& layout = layouts[static_cast<size_t>(choice)];
    Logs& entry = logs.emplace_back();
    for (size_t i = 0; i < layout.keys().size(); ++i) {
      const auto count = read_config<size_t>(layout.items()[i]);
      if (count > rest.size()) fail("its logs have too few numbers");
      entry.set(layout.keys()[i], rest.first(count));
      rest = rest.subspan(count);
    }
  }
  return logs;
}

Config write_history(const History& history, Record& record) {
  return Config::dict({{"epoch", write_numbers(history.epoch, record)},
                       {"logs", write_logs(history.logs, record)},
                       {"epoch_seconds", write_numbers(history.epoch_seconds, record)},
                       {"steps", history.steps}});
}

History read_history(const Config& section, const Record& record) {
  History history{.epoch = read_numbers<int64_t>(section["epoch"], record),
                  .logs = read_logs(section["logs"], record),
                  .epoch_seconds = read_numbers<double>(section["epoch_seconds"], record),
                  .steps = read_count(section["steps"])};
  if (history.logs.size() != history.epoch.size() || history.epoch_seconds.size() != history.epoch.size()) {
    fail("the lists of its history differ in length");
  }
  return history;
}

}  // namespace cornu::checkpoint
