// A History as SVG. Lengths are in pixels, and those within a panel are from its top left corner.

#include <cornu/core/format.h>
#include <cornu/core/io/atomic_file.h>
#include <cornu/trainer/history.h>
#include <cornu/trainer/plots/axis.h>
#include <cornu/trainer/plots/markup.h>
#include <cornu/trainer/plots/plots.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace cornu {
namespace {

using plots::Axis;

constexpr size_t kPanelWidth = 460;
constexpr size_t kPanelHeight = 320;
constexpr double kLeft = 76;
constexpr double kRight = 440;
constexpr double kTop = 64;
constexpr double kBottom = 270;
/// A longer curve has no room for a dot on each point.
constexpr size_t kMostDots = 50;
constexpr std::string_view kValidationPrefix = "val_";

struct CurvePoint {
  double epoch;
  double value;
};

struct Curve {
  std::string_view role;
  /// Blue and vermilion, which stay apart for the colour-blind.
  std::string_view colour;
  /// How far inside the frame its crosses are, so that one curve's don't hide the other's.
  double inset;
  std::vector<CurvePoint> points = {};
};

struct Panel {
  std::string metric;
  bool averaged = false;
  std::array<Curve, 2> curves{{{"training", "#0072b2", 0}, {"validation", "#d55e00", 11}}};
};

/// The loss comes first, and then the others in the order of the logs.
std::vector<Panel> panels_of(const History& history) {
  std::vector<Panel> panels;
  for (const std::string& name : history.names()) {
    // A metric's own name may begin with the prefix.
    const bool validated =
        name.starts_with(kValidationPrefix) && !history.contains(std::string(kValidationPrefix) + name);
    const std::string metric = name.substr(validated ? kValidationPrefix.size() : 0);
    auto panel = std::ranges::find(panels, metric, &Panel::metric);
    if (panel == panels.end()) panel = panels.insert(metric == "loss" ? panels.begin() : panels.end(), {metric});
    for (size_t i = 0; i < history.logs.size(); ++i) {
      const Logs& logs = history.logs[i];
      if (!logs.contains(name)) continue;
      const std::span<const double> values = logs.values(logs.position(name));
      if (values.empty()) continue;
      double mean = 0;
      for (const double value : values) mean += value / static_cast<double>(values.size());
      panel->averaged |= values.size() > 1;
      panel->curves[validated ? 1 : 0].points.push_back({static_cast<double>(history.epoch[i]) + 1, mean});
    }
  }
  return panels;
}

double across(double place) { return kLeft + (place * (kRight - kLeft)); }
double down(double place) { return kBottom - (place * (kBottom - kTop)); }

std::string draw_axes(const Axis& epochs, const Axis& values) {
  std::string svg;
  for (const auto& [place, label] : values.ticks()) {
    svg += strformat(R"(<path d="M{} {:.1f}H{}" stroke="#e4e4e4"/>)", kLeft, down(place), kRight);
    svg += strformat(R"(<text class="value" x="{}" y="{:.1f}" text-anchor="end">{}</text>)", kLeft - 7, down(place) + 4,
                     label);
    svg += '\n';
  }
  for (const auto& [place, label] : epochs.ticks()) {
    svg += strformat(R"(<path d="M{:.1f} {}v5" stroke="#777"/>)", across(place), kBottom);
    svg += strformat(R"(<text class="epoch" x="{:.1f}" y="{}" text-anchor="middle">{}</text>)", across(place),
                     kBottom + 19, label);
    svg += '\n';
  }
  svg += strformat(R"(<path d="M{} {}V{}H{}" fill="none" stroke="#777"/>)", kLeft, kTop, kBottom, kRight);
  return svg + strformat(R"(<text x="{}" y="{}" text-anchor="middle">epoch</text>)", across(0.5), kBottom + 37);
}

std::string draw_curve(const Curve& curve, const Axis& epochs, const Axis& values) {
  const std::vector<CurvePoint>& points = curve.points;
  const auto finite = [&](size_t i) { return i < points.size() && std::isfinite(points[i].value); };
  std::string line;
  std::string marks;
  for (size_t i = 0; i < points.size(); ++i) {
    const double x = across(epochs.place(points[i].epoch));
    if (!finite(i)) {
      const double y = points[i].value < 0 ? kBottom - curve.inset : kTop + curve.inset;
      marks += strformat(R"(<path class="cross" d="M{:.1f} {}m-4 -4l8 8m0 -8l-8 8"/>)", x, y);
      continue;
    }
    const double y = down(values.place(points[i].value));
    const bool joined = i > 0 && finite(i - 1);
    line += strformat("{}{:.1f} {:.1f}", joined ? 'L' : 'M', x, y);
    if (points.size() <= kMostDots || (!joined && !finite(i + 1))) {
      marks += strformat(R"(<circle cx="{:.1f}" cy="{:.1f}" r="1.8"/>)", x, y);
    }
  }
  return strformat(R"(<g class="{0}" stroke="{1}" fill="{1}" stroke-width="1.8" stroke-linejoin="round">)"
                   R"(<path d="{2}" fill="none"/>{3}</g>)",
                   curve.role, curve.colour, line, marks);
}

/// The curve's colour, its role and its last value.
std::string draw_key(const Curve& curve, double x) {
  const double last = curve.points.back().value;
  return strformat(R"(<path d="M{} 44h18" stroke="{}" stroke-width="2.5"/><text x="{}" y="48">{} {:.4g}</text>)", x,
                   curve.colour, x + 24, curve.role, std::isnan(last) ? std::fabs(last) : last);
}

std::string draw_title(const Panel& panel, const Axis& values) {
  const std::string title =
      panel.metric + (panel.averaged ? " (mean)" : "") + (values.logarithmic() ? " (log scale)" : "");
  // A bold letter is at most about 0.68 of the font's size wide, so a long title gets a smaller font.
  const double size = std::min(15.0, (kRight - kLeft) / (0.68 * static_cast<double>(title.size() + 1)));
  return strformat(R"(<text class="title" x="{}" y="26" font-size="{:.1f}" font-weight="bold">{}</text>)", kLeft, size,
                   plots::escape_markup(title));
}

std::string draw_panel(const Panel& panel, const Axis& epochs) {
  std::vector<double> finite;
  for (const Curve& curve : panel.curves) {
    for (const CurvePoint& point : curve.points) {
      if (std::isfinite(point.value)) finite.push_back(point.value);
    }
  }
  const Axis values = Axis::for_values(finite);
  std::string svg = draw_title(panel, values) + '\n' + draw_axes(epochs, values) + '\n';
  double key_place = 0;
  for (const Curve& curve : panel.curves) {
    if (curve.points.empty()) continue;
    svg += draw_key(curve, across(key_place)) + '\n' + draw_curve(curve, epochs, values) + '\n';
    key_place += 0.5;
  }
  if (finite.size() < panel.curves[0].points.size() + panel.curves[1].points.size()) {
    svg += strformat("<text x=\"{}\" y=\"{}\" text-anchor=\"end\">\u00D7 not finite</text>\n", kRight, kBottom + 37);
  }
  return svg;
}

std::string svg_document(size_t width, size_t height, const std::string& content) {
  return strformat(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
                   R"(font-family="sans-serif" font-size="12" fill="#222">
<title>Learning curves</title>
<rect width="{0}" height="{1}" fill="#fff"/>
{2}</svg>
)",
                   width, height, content);
}

}  // namespace

std::string history_to_svg(const History& history) {
  if (history.epoch.size() != history.logs.size()) {
    fail("a History needs logs for each epoch, but has {} epochs and {} logs", history.epoch.size(),
         history.logs.size());
  }
  const std::vector<Panel> panels = panels_of(history);
  if (panels.empty()) return svg_document(kPanelWidth, 60, "<text x=\"20\" y=\"34\">No epoch has results.</text>\n");
  const auto [first, last] = std::ranges::minmax(history.epoch);
  const Axis epochs = Axis::for_counts(static_cast<double>(first) + 1, static_cast<double>(last) + 1);
  const size_t columns = panels.size() == 4 ? 2 : std::min<size_t>(panels.size(), 3);
  std::string content;
  for (size_t i = 0; i < panels.size(); ++i) {
    content += strformat("<g transform=\"translate({} {})\">\n{}</g>\n", i % columns * kPanelWidth,
                         i / columns * kPanelHeight, draw_panel(panels[i], epochs));
  }
  return svg_document(columns * kPanelWidth, (panels.size() + columns - 1) / columns * kPanelHeight, content);
}

void plot_history(const History& history, const std::string& path) { io::write_file(path, history_to_svg(history)); }

}  // namespace cornu
