#include <cornu/core/format.h>
#include <cornu/core/options.h>
#include <cornu/trainer/data/lookup.h>

#include <algorithm>

namespace cornu::data {
namespace {

constexpr int64_t kLookupVersion = 1;

template <class T>
constexpr std::string_view kLookupName = std::is_integral_v<T> ? "IntegerLookup" : "StringLookup";

}  // namespace

template <class T>
Lookup<T>::Lookup(LookupOptions<T> options) : options_(std::move(options)) {
  check_argument(kLookupName<T>, "output_mode", options_.output_mode, rules::one_of(R"("int" or "one_hot")"));
  if (options_.num_oov_indices != 0 && options_.num_oov_indices != 1) {
    fail("{}: num_oov_indices must be 0 or 1, got {}", kLookupName<T>, options_.num_oov_indices);
  }
  if (options_.max_tokens && *options_.max_tokens <= first_known()) {
    fail("{}: max_tokens must be more than {}, got {}", kLookupName<T>, first_known(), *options_.max_tokens);
  }
  if constexpr (std::is_integral_v<T>) {
    options_.oov_token = options_.oov_token.value_or(-1);
  } else {
    options_.oov_token = options_.oov_token.value_or("[UNK]");
  }
  std::vector<T> given = std::exchange(options_.vocabulary, {});
  if (const std::vector<T> special = get_vocabulary();
      given.size() >= special.size() && std::equal(special.begin(), special.end(), given.begin())) {
    given.erase(given.begin(), given.begin() + first_known());
  }
  set_vocabulary(std::move(given));
}

template <class T>
bool Lookup<T>::is_special(const T& token) const {
  return token == options_.mask_token || (token == options_.oov_token && options_.num_oov_indices > 0);
}

template <class T>
void Lookup<T>::set_vocabulary(std::vector<T> tokens) {
  if (const int64_t size = first_known() + std::ssize(tokens); size > options_.max_tokens.value_or(size)) {
    fail("{}: the vocabulary makes {} tokens, but max_tokens is {}", kLookupName<T>, size, *options_.max_tokens);
  }
  indices_.clear();
  for (int64_t index = first_known(); const T& token : tokens) {
    if (is_special(token))
      fail("{}: the vocabulary has {}, which is the mask_token or the oov_token", kLookupName<T>, Config(token));
    if (!indices_.emplace(token, index++).second)
      fail("{}: the vocabulary has {} twice", kLookupName<T>, Config(token));
  }
  options_.vocabulary = std::move(tokens);
}

template <class T>
void Lookup<T>::adapt(const std::vector<T>& tokens) {
  std::unordered_map<T, int64_t> counts;
  for (const T& token : tokens) {
    if (!is_special(token)) ++counts[token];
  }
  if (counts.empty()) fail("{}: adapt got no token to learn", kLookupName<T>);
  std::vector<std::pair<int64_t, T>> ranked;
  for (const auto& [token, count] : counts) ranked.emplace_back(count, token);
  std::ranges::sort(ranked, std::greater());
  std::vector<T> kept;
  for (auto& [count, token] : ranked) {
    if (first_known() + std::ssize(kept) == options_.max_tokens) break;
    kept.push_back(std::move(token));
  }
  set_vocabulary(std::move(kept));
}

template <class T>
std::vector<T> Lookup<T>::get_vocabulary() const {
  std::vector<T> all;
  if (mask_has_index()) all.push_back(*options_.mask_token);
  if (options_.num_oov_indices > 0) all.push_back(*options_.oov_token);
  all.insert(all.end(), options_.vocabulary.begin(), options_.vocabulary.end());
  return all;
}

template <class T>
int64_t Lookup<T>::index_of(const T& token) const {
  if (const auto found = indices_.find(token); found != indices_.end()) return found->second;
  if (token == options_.mask_token) return mask_has_index() ? 0 : -1;
  if (options_.num_oov_indices == 0) {
    fail("{}: {} is not in the vocabulary, and num_oov_indices is 0", kLookupName<T>, Config(token));
  }
  return first_known() - 1;
}

template <class T>
Tensor Lookup<T>::operator()(const std::vector<T>& tokens) const {
  if (indices_.empty()) fail<StateError>("{} has no vocabulary: give it one, or call adapt", kLookupName<T>);
  const int64_t count = std::ssize(tokens);
  Ints indices;
  indices.reserve(tokens.size());
  for (const T& token : tokens) indices.push_back(index_of(token));
  if (options_.output_mode == "int") return {indices, {count}};
  std::vector<float> rows(tokens.size() * vocabulary_size());
  for (int64_t row = 0; row < count; ++row) {
    if (indices[row] >= 0) rows[(row * vocabulary_size()) + indices[row]] = 1;
  }
  return {rows, {count, vocabulary_size()}};
}

template <class T>
Config Lookup<T>::get_config() const {
  return Config::dict({{"version", kLookupVersion},
                       {"max_tokens", write_config(options_.max_tokens)},
                       {"num_oov_indices", options_.num_oov_indices},
                       {"mask_token", write_config(options_.mask_token)},
                       {"oov_token", write_config(options_.oov_token)},
                       {"vocabulary", write_config(options_.vocabulary)},
                       {"output_mode", options_.output_mode}});
}

template <class T>
Lookup<T> Lookup<T>::from_config(const Config& config) {
  if (const int64_t version = config["version"].as_int(); version != kLookupVersion) {
    fail("{}: the config is in format version {}, and this release reads version {}", kLookupName<T>, version,
         kLookupVersion);
  }
  return Lookup({.max_tokens = read_config<std::optional<int64_t>>(config["max_tokens"]),
                 .num_oov_indices = config["num_oov_indices"].as_int(),
                 .mask_token = read_config<std::optional<T>>(config["mask_token"]),
                 .oov_token = read_config<T>(config["oov_token"]),
                 .vocabulary = read_config<std::vector<T>>(config["vocabulary"]),
                 .output_mode = config["output_mode"].as_string()});
}

template class Lookup<std::string>;
template class Lookup<int64_t>;

}  // namespace cornu::data
