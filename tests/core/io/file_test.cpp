#include <cornu/core/io/atomic_file.h>
#include <cornu/core/io/input_file.h>

#include "tests/support/files.h"
#include "tests/support/support.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

namespace cornu::testing {
namespace {

using Names = std::vector<std::string>;

/// Makes writes beyond a size fail, as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;

 private:
  sighandler_t handler_;
  rlimit before_{};
};

TEST(AtomicFile, ReplacesTheOldFileOnlyAtCommit) {
  const TemporaryFolder folder;
  const std::string path = put_file(folder.file("a"), "old");
  io::AtomicFile file(path);
  file.write("new ");
  file.write("text");
  file.write_at(0, std::as_bytes(std::span("N", 1)));
  EXPECT_EQ(file_content(path), "old");
  file.commit();
  EXPECT_EQ(file_content(path), "New text");
  EXPECT_EQ(folder_names(folder.path()), Names{"a"});
  EXPECT_THROW(file.write("late"), StateError);
}

TEST(AtomicFile, AFailedWriteLeavesTheOldFileAndNothingElse) {
  const TemporaryFolder folder;
  const std::string path = put_file(folder.file("a"), "old");
  const auto write = [&] {
    const FileSizeLimit limit(100);
    io::write_file(path, std::string(200, 'x'));
  };
  EXPECT_TRUE(throws_with(write, {path, "cannot write", "too large"}));
  EXPECT_EQ(file_content(path), "old");
  EXPECT_EQ(folder_names(folder.path()), Names{"a"});
}

TEST(AtomicFile, KeepsPermissionsAndFollowsLinks) {
  const TemporaryFolder folder;
  const std::string path = put_file(folder.file("a"), "old");
  ASSERT_EQ(chmod(path.c_str(), 0660), 0);
  ASSERT_EQ(symlink("a", folder.file("link").c_str()), 0);
  io::write_file(folder.file("link"), "new");
  EXPECT_EQ(file_content(path), "new");
  struct stat status{};
  ASSERT_EQ(stat(path.c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 0777, 0660);
}

TEST(AtomicFile, RefusesWhatIsNoPlaceForAFile) {
  const TemporaryFolder folder;
  ASSERT_EQ(mkfifo(folder.file("pipe").c_str(), 0600), 0);
  EXPECT_TRUE(throws_with([&] { io::require_writable(folder.file("no/a")); }, {"no/a", "No such file"}));
  EXPECT_TRUE(throws_with([&] { io::require_writable(folder.path()); }, {"folder"}));
  EXPECT_TRUE(throws_with([&] { io::require_writable(folder.file("pipe")); }, {"pipe or a device"}));
  EXPECT_TRUE(throws_with([&] { io::require_writable(""); }, {"empty"}));
  io::require_writable(folder.file("fine"));
  EXPECT_EQ(folder_names(folder.path()), Names{"pipe"});
}

TEST(InputFile, ReadsAndMapsPartsOfFilesAndOfMemory) {
  const TemporaryFolder folder;
  const std::string content = std::string(5000, '.') + "abcdef";
  for (const io::InputFile& file :
       {io::InputFile(put_file(folder.file("a"), content)), io::InputFile::of_text(content, "memory")}) {
    const io::InputFile part = file.part(5000, 6, "outer").part(1, 3, "inner");
    EXPECT_EQ(part.offset(), 5001);
    EXPECT_EQ(part.head(99), "bcd");
    const Buffer mapped = part.map();
    EXPECT_EQ(std::string_view(mapped.as<char>(), mapped.size()), "bcd");
    std::vector<std::byte> bytes(2);
    EXPECT_TRUE(throws_with([&] { part.read_at(2, bytes); }, {"inner", "cut off"}));
    EXPECT_THROW(file.part(1, UINT64_MAX, "huge"), FileError);
  }
}

TEST(InputFile, NamesWhatItCannotRead) {
  const TemporaryFolder folder;
  ASSERT_EQ(mkfifo(folder.file("pipe").c_str(), 0600), 0);
  EXPECT_TRUE(throws_with([&] { const io::InputFile file(folder.file("none")); }, {"none", "No such file"}));
  EXPECT_TRUE(throws_with([&] { const io::InputFile file(folder.path()); }, {"folder"}));
  EXPECT_TRUE(throws_with([&] { const io::InputFile file(folder.file("pipe")); }, {"pipe or a device"}));
  const io::InputFile file(put_file(folder.file("a"), "content"));
  put_file(folder.file("a"), "c");
  EXPECT_TRUE(throws_with([&] { file.head(7); }, {"cut off while"}));
}

}  // namespace
}  // namespace cornu::testing
