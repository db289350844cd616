#pragma once
// What callbacks tell the user, and files that grow as a run goes on. Under a DataParallel, these do something
// only on rank 0.

#include <cstdint>
#include <string>
#include <string_view>

namespace cornu::callbacks {

/// Writes a line of progress, in place of any bar that is being drawn.
void say(std::string_view line);

/// Makes a folder and those above it. An empty path is the current folder.
void make_folders(const std::string& path);

/// Adds to the end of a file, which it makes if need be, and returns the new size. A failure takes back what it wrote.
/// With `sync`, the whole file survives a loss of power.
uint64_t append_to_file(const std::string& path, std::string_view bytes, bool sync);

/// Drops what a file has after `size` bytes. False, and no change, if it has fewer. A missing file has none.
bool cut_file(const std::string& path, uint64_t size);

}  // namespace cornu::callbacks
