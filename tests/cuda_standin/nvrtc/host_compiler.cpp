#include "tests/cuda_standin/nvrtc/cache.h"
#include "tests/cuda_standin/nvrtc/compiler.h"
#include "tests/cuda_standin/nvrtc/prelude.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>

namespace cornu::standin {
namespace {

/// Optimised enough to keep a thread's own arrays away from the hooks, but not so far that a barrier is copied or an
/// access is dropped. The thread sanitizer's calls are the hooks; its library is not used. A change here needs a new
/// kImageFormat.
constexpr std::array kHostCommand = {CORNU_HOST_COMPILER,
                                     "-xc++",
                                     "-std=c++17",
                                     "-c",
                                     "-pipe",
                                     "-Og",
                                     "-fno-tree-fre",
                                     "-fno-ipa-reference-addressable",
                                     "-mfma",
                                     "-Wno-psabi",
                                     "-nostdinc",
                                     "-fno-builtin",
                                     "-fno-exceptions",
                                     "-fno-rtti",
                                     "-fno-asynchronous-unwind-tables",
                                     "-fno-stack-protector",
                                     "-fno-threadsafe-statics",
                                     "-fPIC",
                                     "-fno-plt",
                                     "-fdata-sections",
                                     "-ffp-contract=off",
                                     "-fsanitize=thread",
                                     "--param=tsan-instrument-func-entry-exit=0",
                                     "-Werror=return-type",
                                     "-fmax-errors=10"};

/// The rows of the module's table of kernels: one for each `extern "C" __global__ void [bounds] name(`.
std::string kernel_rows(std::string_view source) {
  constexpr std::string_view kStart = R"(extern "C" __global__)";
  constexpr std::string_view kSpace = " \t\n";
  std::string rows;
  for (size_t at = source.find(kStart); at != std::string_view::npos; at = source.find(kStart, at + 1)) {
    std::string_view max_threads = "1024";
    for (size_t open = source.find('(', at); open != std::string_view::npos; open = source.find('(', open + 1)) {
      const size_t end = source.find_last_not_of(kSpace, open - 1) + 1;
      const size_t begin = source.find_last_of(" \t\n)", end - 1) + 1;
      const std::string_view word = source.substr(begin, end - begin);
      if (word == "__launch_bounds__") {
        max_threads = source.substr(open + 1, source.find_first_of(",)", open) - open - 1);
        continue;
      }
      rows += fmt::format(
          "{{\"{0}\", (void (*)()){0}, StandinCall<decltype({0})>::invoke, StandinCall<decltype({0})>::size, {1}}},\n",
          word, max_threads);
      break;
    }
  }
  return rows;
}

std::string host_program(std::string source) {
  // Shared variables are static already.
  constexpr std::string_view kStatic = "static __shared__";
  for (size_t at = 0; (at = source.find(kStatic, at)) != std::string::npos;)
    source.replace(at, kStatic.size(), "__shared__");
  return fmt::format("{}#line 1 \"program\"\n{}\nextern \"C\" const StandinKernel standin_kernels[] = {{\n{}{{}}}};\n",
                     kPrelude, source, kernel_rows(source));
}

bool run_compiler(const std::string& input, const std::string& output, const std::string& log) {
  std::vector<const char*> arguments(kHostCommand.begin(), kHostCommand.end());
  arguments.insert(arguments.end(), {input.c_str(), "-o", output.c_str(), nullptr});
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0644);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, const_cast<char**>(arguments.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return false;
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

}  // namespace

std::optional<std::string> compile_for_host(const std::string& source, std::string& log) {
  const std::string program = host_program(source);
  std::string key = program;
  for (const char* argument : kHostCommand) key += argument;
  const std::string path = cache_path(key, "o");
  if (std::optional<std::string> object = read_file(path); object && !object->empty()) return object;

  const std::string output = scratch_path(path);
  const std::string input = output + ".cu";
  const std::string messages = output + ".log";
  const bool compiled = write_file(input, program) && run_compiler(input, output, messages) &&
                        std::rename(output.c_str(), path.c_str()) == 0;
  log = read_file(messages).value_or("");
  std::remove(messages.c_str());
  if (!compiled) {
    log += fmt::format("CUDA stand-in: {} did not compile {}\n", kHostCommand[0], input);
    return std::nullopt;
  }
  std::remove(input.c_str());
  return read_file(path);
}

}  // namespace cornu::standin
