#pragma once
// From the numbers of files to their pixels. Shuffling and splitting are done on the numbers, which cost nothing to
// move.

#include <cornu/trainer/data/images/files.h>
#include <cornu/trainer/data/images/resizer.h>

namespace cornu::data::images {

/// int32: 0, 1, 2 and so on, one for each file.
Tensor file_numbers(const ImageFiles& files);

/// Background threads that put the pictures in place of each element's `x`, which holds numbers of files.
Dataset with_pixels(const Dataset& numbers, std::shared_ptr<const ImageFiles> files, const Resizer& resizer,
                    std::optional<int> threads = {});

/// Class numbers in the form that Keras's `label_mode` names.
Tensor encode_labels(const std::vector<int32_t>& labels, std::string_view label_mode, int64_t classes);

}  // namespace cornu::data::images
