#include <cornu/core/format.h>
#include <cornu/core/io/atomic_file.h>
#include <cornu/core/profile.h>

namespace cornu {
namespace {

std::string layer_label(const Profile::Entry& entry) { return entry.layer.empty() ? "(no layer)" : entry.layer; }

std::string entries_as_table(const std::vector<Profile::Entry>& entries, std::string_view heading, size_t rows,
                             double total) {
  std::string text = strformat("{:>11} {:>6} {:>9}  {}\n", "ms", "share", "calls", heading);
  const auto add_row = [&](double seconds, int64_t calls, const std::string& label) {
    text +=
        strformat("{:11.3f} {:5.1f}% {:9}  {}\n", seconds * 1e3, total > 0 ? 100 * seconds / total : 0.0, calls, label);
  };
  Profile::Entry rest;
  for (size_t i = 0; i < entries.size(); ++i) {
    const Profile::Entry& entry = entries[i];
    if (i < rows) {
      add_row(entry.seconds, entry.calls,
              entry.kernel.empty() ? layer_label(entry) : strformat("{}  # {}", entry.kernel, layer_label(entry)));
    } else {
      rest.seconds += entry.seconds;
      rest.calls += entry.calls;
    }
  }
  if (entries.size() > rows) add_row(rest.seconds, rest.calls, strformat("({} more)", entries.size() - rows));
  return text;
}

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const bool plain = static_cast<unsigned char>(c) >= ' ' && c != '"' && c != '\\';
    quoted += plain ? std::string(1, c) : strformat("\\u{:04x}", static_cast<int>(c));
  }
  return quoted + '"';
}

}  // namespace

std::string Profile::table(size_t rows) const {
  double total = 0;
  for (const Entry& entry : layers) total += entry.seconds;
  return strformat("{}\n{}\n{:.3f} ms in kernels, over all threads; {:.3f} ms of wall time\n",
                   entries_as_table(layers, "layer", rows, total), entries_as_table(kernels, "kernel", rows, total),
                   total * 1e3, wall_seconds * 1e3);
}

void Profile::save_trace(const std::string& path) const {
  std::vector<std::string> labels;
  for (const Entry& entry : kernels) {
    labels.push_back(strformat(R"("name":{},"cat":{})", json_string(entry.kernel), json_string(layer_label(entry))));
  }
  std::string text = R"({"traceEvents":[)"
                     "\n"
                     R"({"ph":"M","pid":1,"name":"process_name","args":{"name":"cornu"}})";
  for (const Event& event : events) {
    text += strformat(
        ",\n"
        R"({{"ph":"X","pid":1,"tid":{},"ts":{:.3f},"dur":{:.3f},{}}})",
        event.thread + 1, event.start * 1e6, event.seconds * 1e6, labels.at(event.kernel));
  }
  io::write_file(path, text + "\n]}\n");
}

}  // namespace cornu
