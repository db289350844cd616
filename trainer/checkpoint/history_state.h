#pragma once
// Logs and histories in a record. Their numbers go in tensors, which keep every bit, even of a NaN.

#include <cornu/trainer/checkpoint/record.h>
#include <cornu/trainer/history.h>

namespace cornu::checkpoint {

Config write_logs(std::span<const Logs> logs, Record& record);
std::vector<Logs> read_logs(const Config& section, const Record& record);

Config write_history(const History& history, Record& record);
History read_history(const Config& section, const Record& record);

}  // namespace cornu::checkpoint
