#pragma once
// Tensors in files. A type that tensors lack is widened on reading: int8, int16 and uint16 to int32, uint32 and uint64
// to int64, float16 to float32. A bad file is a FileError that names it and the cause. Every save is atomic.

#include <cornu/core/tree.h>

#include <string>

namespace cornu::data {

/// Reads an IDX file, the format of MNIST, plain or gzipped.
Tensor load_idx(const std::string& path);

/// Reads a NumPy `.npy` file. If it holds the values as a tensor does, it is memory-mapped and not copied; the file
/// may then be replaced or removed while the tensor lives, but not rewritten in place.
Tensor load_npy(const std::string& path);
/// Writes a NumPy `.npy` file.
void save_npy(const std::string& path, const Tensor& array);

/// Options of `save_npz`.
struct NpzOptions {
  bool compressed = false;  ///< As `numpy.savez_compressed`.
};

/// Reads a NumPy `.npz` file as a dict.
TensorTree load_npz(const std::string& path);
/// Writes a dict under its keys, and a list or a lone tensor as `arr_0`, `arr_1` and so on.
void save_npz(const std::string& path, const TensorTree& arrays, const NpzOptions& options = {});

/// Reads `.npy`, `.npz`, IDX or a CSV table of numbers, told apart by content. An `.npz` gives a dict, and the others
/// a leaf. A table is float64, of shape (rows, columns).
TensorTree load_arrays(const std::string& path);
/// The same for a file that holds exactly one array.
Tensor load_array(const std::string& path);
/// Whether those two would read the file as a CSV table.
bool is_table(const std::string& path);

}  // namespace cornu::data
