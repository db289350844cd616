#include <cornu/trainer/data/array.h>
#include <cornu/trainer/data/arrays.h>

#include "tests/support/files.h"
#include "tests/support/support.h"

#include <zlib.h>

#include <cmath>

namespace cornu::testing {
namespace {

using namespace std::string_literals;

/// The data is not aligned, as it need not be.
std::string raw_npy(const std::string& dict, const std::string& data, char version = 1) {
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(dict.size()) + std::string(version == 1 ? 1 : 3, '\0') +
         dict + data;
}

std::string npy(const std::string& descr, const std::string& shape, const std::string& data, bool fortran = false) {
  return raw_npy(
      "{'descr': '" + descr + "', 'fortran_order': " + (fortran ? "True" : "False") + ", 'shape': " + shape + ", }\n",
      data);
}

class Arrays : public ::testing::Test {
 protected:
  std::string put(const std::string& content, const std::string& name = "a.npy") const {
    return put_file(folder.file(name), content);
  }
  std::string gzipped(const std::string& content) const {
    gzFile file = gzopen(folder.file("packed").c_str(), "wb");
    gzwrite(file, content.data(), static_cast<unsigned>(content.size()));
    gzclose(file);
    return file_content(folder.file("packed"));
  }

  TemporaryFolder folder;
};

TEST_F(Arrays, ReadsEveryNumericTypeInBothByteOrders) {
  struct Case {
    std::string type;
    std::string big_endian;  // One element.
    DType dtype;
    double value;
  };
  const std::vector<Case> cases{
      {"b1", "\x02", DType::Bool, 1},
      {"u1", "\xfe", DType::UInt8, 254},
      {"i1", "\xfe", DType::Int32, -2},
      {"u2", "\xff\x01", DType::Int32, 65281},
      {"i2", "\xff\x01", DType::Int32, -255},
      {"u4", "\xff\0\0\x01"s, DType::Int64, 4278190081},
      {"i4", "\xff\xff\xff\xfd", DType::Int32, -3},
      {"u8", "\0\0\1\0\0\0\0\2"s, DType::Int64, 0x1p40 + 2},
      {"i8", "\xff\xff\xff\xff\xff\xff\xff\xfc", DType::Int64, -4},
      {"f2", "\xc1\0"s, DType::Float32, -2.5},
      {"f2", "\0\x03"s, DType::Float32, 0x3p-24},
      {"f2", "\x7c\0"s, DType::Float32, INFINITY},
      {"f4", "\x3f\xc0\0\0"s, DType::Float32, 1.5},
      {"f8", "\xbf\xd0\0\0\0\0\0\0"s, DType::Float64, -0.25},
  };
  for (const Case& item : cases) {
    for (const char order : {'>', '<'}) {
      SCOPED_TRACE(order + item.type);
      const std::string bytes =
          order == '>' ? item.big_endian : std::string(item.big_endian.rbegin(), item.big_endian.rend());
      const std::string path = put(npy(order + item.type, "(2,)", std::string(bytes.size(), '\0') + bytes));
      const Tensor array = data::load_npy(path);
      EXPECT_EQ(array.dtype(), item.dtype);
      EXPECT_EQ(array.to_vector<double>(), (std::vector{0.0, item.value}));
      EXPECT_EQ(data::open_arrays(path).leaf().gather(Ints{1, 0, 1}).to_vector<double>(),
                (std::vector{item.value, 0.0, item.value}));
    }
  }
}

TEST_F(Arrays, ReadsFortranOrderAndEveryFormOfHeader) {
  const Tensor cube = data::load_npy(put(npy("|i1", "(2, 3, 2)", "\0\6\2\10\4\12\1\7\3\11\5\13"s, true)));
  EXPECT_EQ(cube.shape(), (Shape{2, 3, 2}));
  EXPECT_TRUE(has_values(cube, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, 0));
  EXPECT_EQ(data::load_npy(put(npy("|u1", "()", "\7"))).shape(), Shape{});
  EXPECT_EQ(data::load_npy(put(npy("<f4", "(0, 3)", ""))).shape(), (Shape{0, 3}));
  for (const char version : {'\1', '\2', '\3'}) {
    const std::string bytes = raw_npy(R"({"shape":(1L,2L),"fortran_order":False,"descr":"u1"})", "\1\2"s, version);
    EXPECT_TRUE(has_values(data::load_array(put(bytes, "no-extension")), {1, 2}, 0));
  }
}

TEST_F(Arrays, WritesNpyAsNumPyDoes) {
  data::save_npy(folder.file("a.npy"), Tensor({1, 2, 3}, {3}));
  const std::string dict = "{'descr': '<i4', 'fortran_order': False, 'shape': (3,), }";
  EXPECT_EQ(file_content(folder.file("a.npy")),
            raw_npy(dict + std::string(117 - dict.size(), ' ') + "\n", "\1\0\0\0\2\0\0\0\3\0\0\0"s));
}

TEST_F(Arrays, AMappedTensorSurvivesTheReplacementOfItsFile) {
  const std::string path = folder.file("a.npy");
  const Tensor first = random_tensor({3000}, 1);
  data::save_npy(path, first);
  const Tensor mapped = data::load_npy(path);
  EXPECT_NE(file_content("/proc/self/maps").find(path), std::string::npos);
  data::save_npy(path, random_tensor({2}, 2));
  EXPECT_TRUE(same_bits(mapped, first));
}

TEST_F(Arrays, NpzKeepsNamesAndBits) {
  const std::string path = folder.file("a.npz");
  for (const bool compressed : {false, true}) {
    std::vector<TensorTree::Entry> entries{{"empty", random_tensor({0, 2}, 1)}};
    for (const DType dtype : {DType::Bool, DType::UInt8, DType::Int32, DType::Int64, DType::Float32, DType::Float64}) {
      entries.emplace_back(to_string(dtype), random_tensor({70, 301}, 1, 0, 100, dtype));
    }
    data::save_npz(path, TensorTree::dict(entries), {.compressed = compressed});
    const TensorTree loaded = data::load_npz(path);
    ASSERT_EQ(loaded.size(), entries.size());
    for (const auto& [key, array] : entries) EXPECT_TRUE(same_bits(loaded[key], array)) << key;
    EXPECT_EQ(data::open_arrays(path)["int32"].leaf().is_on_disk(), !compressed);
    EXPECT_TRUE(throws_with([&] { data::load_array(path); }, {"expected one array", "float32"}));
  }
  data::save_npz(path, Tensor({4.0F}, {1}));
  EXPECT_EQ(data::load_arrays(path).keys(), std::vector{"arr_0"s});
  EXPECT_TRUE(has_values(data::load_array(path), {4}, 0));
}

TEST_F(Arrays, ReadsIdxPlainOrGzipped) {
  const std::string bytes = "\0\0\x08\2\0\0\0\2\0\0\0\3\1\2\3\4\5\xff"s;
  for (const std::string& content : {bytes, gzipped(bytes), gzipped(bytes.substr(0, 7)) + gzipped(bytes.substr(7))}) {
    const Tensor array = data::load_idx(put(content, "a"));
    EXPECT_EQ(array.spec(), (TensorSpec{{2, 3}, DType::UInt8}));
    EXPECT_TRUE(has_values(array, {1, 2, 3, 4, 5, 255}, 0));
    EXPECT_TRUE(same_bits(data::load_array(folder.file("a")), array));
  }
  const std::vector<std::pair<std::string, double>> scalars{{"\x09\0\xfe"s, -2},
                                                            {"\x0b\0\xff\1"s, -255},
                                                            {"\x0c\0\0\1\0\0"s, 65536},
                                                            {"\x0d\0\x3f\xc0\0\0"s, 1.5},
                                                            {"\x0e\0\xbf\xd0\0\0\0\0\0\0"s, -0.25}};
  for (const auto& [rest, value] : scalars) EXPECT_EQ(data::load_idx(put("\0\0"s + rest, "a")).item(), value);
}

TEST_F(Arrays, NamesTheFileAndTheFault) {
  const std::string idx = "\0\0\x08\1\0\0\0\4abcd"s;
  const std::string huge_idx = "\0\0\x08\2\0\xff\xff\xff\0\xff\xff\xff"s;
  const std::string packed = gzipped(idx);
  std::string bad_crc = packed;
  bad_crc[packed.size() - 6] ^= 1;
  data::save_npz(folder.file("good.npz"), Tensor({1, 2, 3}, {3}));
  const std::string npz = file_content(folder.file("good.npz"));
  std::string flipped = npz;
  flipped[npz.find("\1\0\0\0\2"s)] = 9;
  std::string foreign = npz;
  foreign[npz.rfind(".npy") + 1] = 'x';

  const std::vector<std::array<std::string, 3>> cases{
      {"a.npy", "", "empty"},
      {"a.npy", "some other content", "not a .npy file"},
      {"a.npy", npy("<f4", "(2,)", "1234").substr(0, 30), "cut off"},
      {"a.npy", npy("<f4", "(2,)", "1234567"), "cut off"},
      {"a.npy", npy("<f4", "(2,)", "123456789"), "more data follows"},
      {"a.npy", npy("<f4", "(1000000000000,)", "1234", true), "cut off"},
      {"a.npy", npy("<f4", "(4294967296, 4294967296)", ""), "too large"},
      {"a.npy", npy("<f4", "(0, 4294967296, 4294967296)", ""), "too large"},
      {"a.npy", npy("<f4", "(99999999999999999999,)", ""), "damaged"},
      {"a.npy", npy("<f4", "(-1,)", ""), "damaged"},
      {"a.npy", npy("<f4", "(1 1)", "1234"), "damaged"},
      {"a.npy", npy("", "(1,)", ""), "damaged"},
      {"a.npy", npy("|O", "(1,)", "12345678"), "pickled"},
      {"a.npy", npy("<U1", "(1,)", "1234"), "strings"},
      {"a.npy", npy("<c8", "(1,)", "12345678"), "complex"},
      {"a.npy", npy("<M8[s]", "(1,)", "12345678"), "dates"},
      {"a.npy", npy("<u8", "(1,)", std::string(8, '\xff')), "too large for int64"},
      {"a.npy", raw_npy("{'descr': [('a', '<f4')]}", ""s), "records"},
      {"a.npy", raw_npy("{'descr': '<f4', 'shape': ()}", "1234"s), "fortran_order"},
      {"a.npy", raw_npy("{}", ""s, '\4'), "version 4"},
      {"a.npy", "\x93NUMPY\2\0\xff\xff\xff\xff"s, "over the limit"},
      {"a.npz", "some other content, long enough", "not a zip archive"},
      {"a.npz", npz.substr(0, npz.size() - 30), "cut off"},
      {"a.npz", flipped, "CRC"},
      {"a.npz", foreign, "not an .npz file"},
      {"a.idx", "some other content", "not an IDX file"},
      {"a.idx", idx.substr(0, 6), "cut off"},
      {"a.idx", idx.substr(0, 10), "cut off"},
      {"a.idx", huge_idx, "cut off"},
      {"a.gz", gzipped(huge_idx), "cut off"},
      {"a.gz", gzipped(idx.substr(0, 10)), "cut off"},
      {"a.gz", gzipped(idx + "e"), "more data follows"},
      {"a.gz", packed.substr(0, packed.size() - 3), "cut off"},
      {"a.gz", bad_crc, "damaged gzip"},
  };
  for (const auto& [name, content, fault] : cases) {
    const std::string path = put(content, name);
    EXPECT_TRUE(throws_with([&] { data::load_arrays(path); }, {path, fault}));
    EXPECT_THROW(data::load_arrays(path), FileError) << fault;
  }
}

}  // namespace
}  // namespace cornu::testing
