#include <cornu/core/format.h>
#include <cornu/core/log.h>
#include <cornu/trainer/data/csv/cells.h>
#include <cornu/trainer/data/csv/columns.h>
#include <cornu/trainer/data/csv/text.h>

#include <algorithm>
#include <charconv>
#include <unordered_map>

namespace cornu::data::csv {
namespace {

/// Finds columns by name, and lets each be taken once.
class ColumnIndex {
 public:
  ColumnIndex(std::vector<std::string> names, std::string_view file)
      : names_(std::move(names)), taken_(names_.size()), file_(file) {
    for (size_t column = 0; column < names_.size(); ++column) by_key_[fold(names_[column])].push_back(column);
  }

  bool is_taken(size_t column) const { return taken_[column]; }

  /// A name that no column has may be a position, if `or_position`.
  size_t take(const std::string& name, bool or_position) {
    const size_t column = find(name, or_position);
    if (taken_[column]) fail("{}: the column {} is asked for twice", file_, excerpt(names_[column]));
    taken_[column] = true;
    return column;
  }

 private:
  size_t find(const std::string& name, bool or_position) const {
    const auto found = by_key_.find(fold(name));
    if (found == by_key_.end()) {
      size_t position = 0;
      const char* end = name.data() + name.size();
      const bool is_position = or_position && std::from_chars(name.data(), end, position).ptr == end;
      if (is_position && position >= 1 && position <= names_.size()) return position - 1;
      fail<FileError>("{}: there is no column {}; the columns are {}", file_, excerpt(name), list_names(names_));
    }
    const std::vector<size_t>& alike = found->second;
    if (alike.size() == 1) return alike[0];
    std::vector<size_t> exact = alike;
    std::erase_if(exact, [&](size_t column) { return names_[column] != tidy(name); });
    if (exact.size() != 1) {
      fail<FileError>("{}: columns {} and {} of the header are both named {}", file_, alike[0] + 1, alike[1] + 1,
                      excerpt(name));
    }
    return exact[0];
  }

  std::vector<std::string> names_;
  std::vector<bool> taken_;
  std::unordered_map<std::string, std::vector<size_t>> by_key_;
  std::string_view file_;
};

Selection select_afresh(const Layout& layout, const CsvOptions& options, std::string_view file) {
  Selection selection{.schema = {.has_header = layout.has_header,
                                 .columns = layout.names,
                                 .fill_missing = options.fill_missing,
                                 .standardize = options.standardize}};
  ColumnIndex index(layout.names, file);
  for (const std::string& name : options.target) selection.targets.push_back(index.take(name, true));
  for (const std::string& name : options.features) selection.features.push_back(index.take(name, true));
  for (size_t column = 0; options.features.empty() && column < layout.names.size(); ++column) {
    if (index.is_taken(column)) continue;
    if (!layout.names[column].empty()) {
      selection.features.push_back(index.take(layout.names[column], false));
    } else if (column == 0) {
      write_log(LogLevel::Warning, strformat("{}: column 1 has no name, so it is left out as row names", file));
    }
  }
  if (selection.features.empty()) fail<FileError>("{}: no column is left to be a feature", file);
  for (const size_t column : selection.features) selection.schema.features.push_back(layout.names[column]);
  for (const size_t column : selection.targets) selection.schema.targets.push_back({layout.names[column]});

  ColumnIndex categories(layout.names, file);
  for (const std::string& name : options.categories) {
    if (std::ranges::count(selection.features, categories.take(name, true)) == 0) {
      fail("{}: the column {} is among the categories, but is no feature", file, excerpt(name));
    }
  }
  for (const size_t column : selection.features) selection.is_category.push_back(categories.is_taken(column));
  return selection;
}

/// What the columns are called in the schema's terms. Where either table lacks a header, only their number can tell.
std::vector<std::string> names_for_schema(const Layout& layout, const CsvSchema& schema, std::string_view file) {
  if (layout.has_header && schema.has_header) return layout.names;
  if (layout.names.size() == schema.columns.size()) return schema.columns;
  if (layout.names.size() == schema.features.size()) return schema.features;
  fail<FileError>(
      "{}: has {} columns, which go by position since {} has no header, so it needs all {} or only the {} "
      "features",
      file, layout.names.size(), layout.has_header ? "the model's first table" : "it", schema.columns.size(),
      schema.features.size());
}

Selection select_by_schema(const Layout& layout, const CsvOptions& options, const CsvSchema& schema, bool read_targets,
                           std::string_view file) {
  if (!options.features.empty()) fail("{}: give either features or a schema, not both", file);
  if (!options.categories.empty() || options.fill_missing || options.standardize) {
    fail("{}: a schema settles categories, fill_missing and standardize, so they can't be given with one", file);
  }
  schema.check();
  if (!options.target.empty() && !schema.targets.empty() && options.target.size() != schema.targets.size()) {
    fail("{}: expected {} target columns, as in the model's first table, got {}", file, schema.targets.size(),
         options.target.size());
  }
  Selection selection{.schema = schema, .is_category = std::vector<bool>(schema.features.size())};
  for (size_t i = 0; i < schema.encodings.size(); ++i) selection.is_category[i] = schema.encodings[i].is_category();
  ColumnIndex index(names_for_schema(layout, schema, file), file);
  for (const std::string& name : schema.features) selection.features.push_back(index.take(name, false));
  for (size_t i = 0; schema.targets.empty() && i < options.target.size(); ++i)
    selection.schema.targets.push_back({tidy(options.target[i])});
  for (size_t i = 0; read_targets && i < selection.schema.targets.size(); ++i) {
    const std::string& known = selection.schema.targets[i].name;
    const auto is_known = [&](const std::string& name) { return same_column_name(name, known); };
    if (options.target.empty() || std::ranges::any_of(options.target, is_known)) {
      selection.targets.push_back(index.take(known, false));
    } else if (layout.has_header && !schema.has_header) {
      const size_t column = ColumnIndex(layout.names, file).take(options.target[i], true);
      selection.targets.push_back(index.take(std::to_string(column + 1), true));
    } else {
      selection.targets.push_back(index.take(options.target[i], true));
    }
  }
  return selection;
}

}  // namespace

std::vector<std::string> expected_names(const CsvOptions& options) {
  if (options.schema && options.schema->has_header) return options.schema->features;
  std::vector<std::string> names = options.target;
  names.insert(names.end(), options.features.begin(), options.features.end());
  names.insert(names.end(), options.categories.begin(), options.categories.end());
  std::erase_if(names, [](const std::string& name) { return parse_number(name).has_value(); });
  return names;
}

Selection select_columns(const Layout& layout, const CsvOptions& options, bool read_targets, std::string_view file) {
  return options.schema ? select_by_schema(layout, options, *options.schema, read_targets, file)
                        : select_afresh(layout, options, file);
}

}  // namespace cornu::data::csv
