#include <cornu/core/io/zip.h>

#include "tests/support/files.h"
#include "tests/support/support.h"

#include <zlib.h>

namespace cornu::testing {
namespace {

/// A member as its headers declare it, true or not.
struct RawMember {
  std::string name;
  std::string data = "data";
  std::optional<uint64_t> size = {};
  std::optional<uint64_t> stored_size = {};
  uint16_t method = 0;
  uint16_t flags = 0;
  uint32_t crc_error = 0;
};

std::string little(uint64_t value, int bytes) {
  std::string text;
  for (int i = 0; i < bytes; ++i, value >>= 8) text += static_cast<char>(value & 255);
  return text;
}

/// An archive with zip64 sizes throughout, as NumPy writes even the smallest.
std::string raw_zip(const std::vector<RawMember>& members) {
  std::string body;
  std::string directory;
  for (const RawMember& member : members) {
    const uint64_t crc = crc32_z(0, reinterpret_cast<const Bytef*>(member.data.data()), member.data.size());
    const std::string extra = little(1, 2) + little(16, 2) + little(member.size.value_or(member.data.size()), 8) +
                              little(member.stored_size.value_or(member.data.size()), 8);
    const std::string common = little(45, 2) + little(member.flags, 2) + little(member.method, 2) + little(0, 2) +
                               little(33, 2) + little(crc + member.crc_error, 4) + little(UINT64_MAX, 8) +
                               little(member.name.size(), 2) + little(extra.size(), 2);
    directory.append("PK\1\2" + little(45, 2)).append(common).append(10, '\0').append(little(body.size(), 4));
    directory.append(member.name).append(extra);
    body.append("PK\3\4").append(common).append(member.name).append(extra).append(member.data);
  }
  return body + directory + "PK\5\6" + little(0, 4) + little(members.size(), 2) + little(members.size(), 2) +
         little(directory.size(), 4) + little(body.size(), 4) + little(0, 2);
}

io::ZipReader read_zip(std::string bytes) { return io::ZipReader(io::InputFile::of_text(std::move(bytes), "a.zip")); }

TEST(Zip, ReadsZip64AndFindsStoredMembersInPlace) {
  const std::string bytes = raw_zip({{"folder/", ""}, {"a", "first"}, {"empty", ""}, {"folder/b..c", "second"}});
  const io::ZipReader archive = read_zip(bytes);
  EXPECT_EQ(archive.members(), (std::vector<std::string>{"a", "empty", "folder/b..c"}));
  EXPECT_EQ(archive.text("a"), "first");
  EXPECT_EQ(archive.text("empty"), "");
  EXPECT_EQ(archive.in_place("folder/b..c").offset(), bytes.find("second"));
  EXPECT_FALSE(archive.contains("b"));
  EXPECT_TRUE(throws_with([&] { archive.text("b"); }, {"a.zip", "no member \"b\""}));
}

TEST(Zip, WritesTheSameBytesToAFileAndToMemory) {
  const TemporaryFolder folder;
  std::string large;
  for (int i = 0; large.size() < 700000; ++i) large += std::to_string(i);
  const io::InputFile content(put_file(folder.file("large"), large));
  io::ZipWriter writer;
  writer.add("stored", {io::InputFile::of_text("head ", "head"), content});
  writer.add("deflated", content, io::Compression::Deflated);
  writer.add("\u00e9mpty", "");
  writer.save(folder.file("a.zip"));

  const std::string bytes = file_content(folder.file("a.zip"));
  const std::vector<std::byte> memory = writer.to_bytes();
  EXPECT_TRUE(bytes == std::string_view(reinterpret_cast<const char*>(memory.data()), memory.size()));
  EXPECT_LT(bytes.size(), large.size() * 3 / 2);
  const io::ZipReader archive{io::InputFile(folder.file("a.zip"))};
  EXPECT_EQ(archive.in_place("stored").offset(), bytes.find("head "));
  EXPECT_TRUE(archive.text("stored") == "head " + large);
  EXPECT_TRUE(archive.text("deflated") == large);
  EXPECT_EQ(archive.text("\u00e9mpty"), "");
  EXPECT_TRUE(throws_with([&] { archive.in_place("deflated"); }, {"compressed"}));

  std::string damaged = bytes;
  damaged[bytes.size() - 2000] ^= 1;
  EXPECT_TRUE(throws_with([&] { read_zip(damaged).text("deflated"); }, {"\"deflated\""}));
}

TEST(Zip, AFailedSaveLeavesTheOldArchive) {
  const TemporaryFolder folder;
  const std::string path = put_file(folder.file("a.zip"), "old");
  io::ZipWriter shrinking;
  shrinking.add("a", io::InputFile(put_file(folder.file("source"), "content")));
  put_file(folder.file("source"), "");
  EXPECT_TRUE(throws_with([&] { shrinking.save(path); }, {"source", "cut off"}));
  io::ZipWriter twice;
  twice.add("a", "1");
  twice.add("a", "2");
  EXPECT_TRUE(throws_with([&] { twice.save(path); }, {"twice"}));
  io::ZipWriter escaping;
  escaping.add("../a", "1");
  EXPECT_TRUE(throws_with([&] { escaping.save(path); }, {"refused"}));
  EXPECT_EQ(file_content(path), "old");
  EXPECT_EQ(folder_names(folder.path()), (std::vector<std::string>{"a.zip", "source"}));
}

TEST(Zip, RefusesBadArchives) {
  const std::string good = raw_zip({{"a"}});
  const std::string filler(size_t{1} << 20, 'x');
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "empty"},
      {"just some text, and long enough for a directory", "not a zip archive"},
      {good.substr(0, good.size() - 10), "cut off"},
      {raw_zip({{"/a"}}), "refused"},
      {raw_zip({{"C:\\a"}}), "refused"},
      {raw_zip({{"../a"}}), "refused"},
      {raw_zip({{"b/../../a"}}), "refused"},
      {raw_zip({{"b\\..\\a"}}), "refused"},
      {raw_zip({{"a"}, {"a"}}), "twice"},
      {raw_zip({{.name = "a", .crc_error = 1}}), "CRC"},
      {raw_zip({{.name = "a", .flags = 1}}), "encrypted"},
      {raw_zip({{.name = "a", .method = 12}}), "method 12"},
      {raw_zip({{.name = "a", .size = 5}}), "can't hold"},
      {raw_zip({{.name = "a", .size = 5000, .stored_size = 5000}}), "can't hold"},
      {raw_zip({{.name = "a", .size = 100000, .method = 8}}), "can't hold"},
      {raw_zip({{.name = "a", .size = 100, .method = 8}}), "member \"a\""},
      {raw_zip({{.name = "a", .size = uint64_t{5} << 30, .method = 8}}), "over 4096 MiB"},
      {raw_zip({{.name = "a", .data = filler, .size = uint64_t{300} << 20, .method = 8}}), "over 256 MiB"},
  };
  for (const auto& item : cases) {
    EXPECT_TRUE(throws_with([&] { read_zip(item.first).text("a"); }, {"a.zip", item.second}));
  }
}

}  // namespace
}  // namespace cornu::testing
