#pragma once
// The subcommands, and what the command line tells them. Each throws on failure. An empty path means none.

#include <cornu/core/config.h>
#include <cornu/trainer/data/csv.h>

namespace cornu::cli {

/// Where one set of samples is: in arrays, in a table, or in a folder of pictures.
struct SampleFiles {
  std::string x;
  std::string y;
  std::string sample_weight;
  std::string table;
  std::string images;

  bool empty() const { return x.empty() && table.empty() && images.empty(); }
};

/// A callback by Keras's name for its class, with its arguments.
struct CallbackRequest {
  std::string name;
  Config arguments = Config::dict();
};

/// Every flag of every subcommand.
struct Request {
  std::string model;
  bool trains = false;  ///< Whether the subcommand is about a training step, and so may learn from a table.
  std::string output;
  std::string report;
  std::string plot;
  bool dot = false;
  bool profile = false;
  std::string trace;

  SampleFiles samples;
  SampleFiles validation;
  data::CsvOptions csv;
  bool forget_columns = false;
  std::optional<bool> stream;

  std::optional<std::string> freeze;  ///< A layer's name or a count of layers; empty for all before the head.
  std::optional<int64_t> new_head;    ///< Its units; 0 for one a class.

  std::string optimizer;
  std::optional<double> learning_rate;
  std::string loss;
  std::optional<std::vector<std::string>> metrics;

  int64_t epochs = 1;
  int64_t initial_epoch = 0;
  std::optional<int64_t> steps_per_epoch;
  bool no_shuffle = false;
  std::optional<int64_t> seed;
  double validation_split = 0;
  int64_t validation_freq = 1;
  std::vector<std::pair<int64_t, double>> class_weight;
  std::vector<CallbackRequest> callbacks;

  std::optional<int64_t> batch_size;
  std::string mode;
  std::optional<int64_t> steps_per_execution;
  std::string backend;
  std::optional<int64_t> threads;
  int64_t verbose = 1;
};

/// Keras's default.
inline constexpr int64_t kDefaultBatchSize = 32;

void fit(const Request& request);
void evaluate(const Request& request);
void predict(const Request& request);
void summary(const Request& request);
void explain(const Request& request);
void classes(const Request& request);
void info(const Request& request);

}  // namespace cornu::cli
