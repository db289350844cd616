#include <cornu/callbacks/csv_logger.h>
#include <cornu/callbacks/support/output.h>
#include <cornu/core/format.h>
#include <cornu/core/io/input_file.h>
#include <cornu/core/log.h>
#include <cornu/core/registry.h>

#include <algorithm>
#include <cctype>

namespace cornu::callbacks {
namespace {

const Registration kCsvLogger([] { register_builtin<CSVLogger>("keras.callbacks", "CSVLogger"); });

constexpr std::string_view kLineEnd = "\r\n";

bool can_separate(std::string_view text) {
  if (text == "\t" || text == " ") return true;
  return text.size() == 1 && std::ispunct(static_cast<unsigned char>(text[0])) != 0 &&
         text.find_first_of("\"'.+-") == std::string_view::npos;
}

std::string text_cell(std::string text, const std::string& separator) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first != std::string::npos && text.find_first_of("=+-@", first) == first) text.insert(0, "'");
  // A spreadsheet may split at any usual separator, and so find a formula inside a name.
  if (text.find_first_of(",;\"\t\r\n" + separator) == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::vector<std::string> columns_for(const Logs& logs) {
  std::vector<std::string> names = logs.names();
  std::ranges::sort(names);
  // Validation may first come in a later epoch.
  if (std::ranges::none_of(names, [](const std::string& name) { return name.starts_with("val_"); })) {
    for (size_t i = 0; i < logs.size(); ++i) names.push_back("val_" + names[i]);
  }
  return names;
}

std::string value_cell(const Logs& logs, const std::string& name, const std::string& separator) {
  if (!logs.contains(name)) return "NA";
  const std::span<const double> values = logs.values(logs.position(name));
  return values.size() == 1 ? strformat("{}", values[0]) : text_cell("[" + join(values) + "]", separator);
}

}  // namespace

CSVLogger::CSVLogger(std::string filename, const Options& options) : filename_(std::move(filename)), options_(options) {
  if (filename_.empty()) fail("CSVLogger: filename is empty");
  if (!can_separate(options.separator)) {
    fail(R"(CSVLogger: separator must be one character that is no quote and no part of a number, got "{}")",
         options.separator);
  }
}

CSVLogger CSVLogger::from_config(const Config& config) {
  ConfigReader reader(config);
  auto filename = reader.take<std::string>("filename");
  return CSVLogger(std::move(filename), reader.finish<Options>());
}

void CSVLogger::on_train_begin() {
  columns_.reset();
  warned_ = false;
  if (!options_.append && !params().resumed) cut_file(filename_, 0);
  size_ = append_to_file(filename_, "", false);
}

/// The header, unless the file starts with the same one; and before that, the end of an unfinished line.
std::string CSVLogger::text_before_first_row(const std::vector<std::string>& columns) const {
  std::string header = "epoch";
  for (const std::string& name : columns) header += options_.separator + text_cell(name, options_.separator);
  if (size_ == 0) return header.append(kLineEnd);

  const io::InputFile file(filename_);
  const bool ends_line = file.size() == 0 || file.part(file.size() - 1, 1, filename_).head(1) == "\n";
  std::string text(ends_line ? "" : kLineEnd);
  const std::string start = file.head(header.size() + 1);
  if (start == header || start == header + '\r' || start == header + '\n') return text;
  write_log(LogLevel::Warning,
            strformat("CSVLogger: {} starts with other columns, so it gets a new header", filename_));
  return text.append(header).append(kLineEnd);
}

void CSVLogger::on_epoch_end(int64_t epoch, Logs& logs) {
  std::vector<std::string> columns = columns_.value_or(columns_for(logs));
  std::string text = (columns_ ? "" : text_before_first_row(columns)) + std::to_string(epoch);
  for (const std::string& name : columns) text += options_.separator + value_cell(logs, name, options_.separator);
  size_ = append_to_file(filename_, text.append(kLineEnd), true);
  for (const std::string& name : logs.names()) {
    if (std::ranges::find(columns, name) == columns.end() && !std::exchange(warned_, true)) {
      write_log(LogLevel::Warning,
                strformat(R"(CSVLogger: "{}" was not in the first epoch's logs, so it has no column)", name));
    }
  }
  columns_ = std::move(columns);
}

CallbackState CSVLogger::get_state() const {
  return {Config::dict({{"filename", filename_}, {"size", size_}, {"columns", write_config(columns_)}})};
}

void CSVLogger::set_state(const CallbackState& state) {
  const auto size = read_config<uint64_t>(state.config["size"]);
  // The rows that came after the backup will be written again.
  if (state.config["filename"] == filename_ && cut_file(filename_, size)) {
    size_ = size;
    columns_ = read_config<decltype(columns_)>(state.config["columns"]);
  } else if (!std::exchange(warned_, true)) {
    write_log(LogLevel::Warning,
              strformat("CSVLogger: {} is not the log that the backup knows, so it may lack epochs", filename_));
  }
}

}  // namespace cornu::callbacks
