#include "tests/cuda_standin/driver/module.h"

#include "tests/cuda_standin/driver/call.h"
#include "tests/cuda_standin/driver/device_math.h"
#include "tests/cuda_standin/driver/grid.h"

#include <elf.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <span>

namespace cornu::standin {
namespace {

/// Unused addresses on each side of a shared array.
constexpr size_t kSharedMargin = 2048;

size_t round_up(size_t value, size_t step) { return step <= 1 ? value : (value + step - 1) / step * step; }

/// The tables of an object file. Its image's digest has been checked, so they are as the compiler wrote them.
struct ObjectFile {
  explicit ObjectFile(std::string_view object) : bytes(object.data()) {
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(bytes);
    sections = {reinterpret_cast<const Elf64_Shdr*>(bytes + header->e_shoff), header->e_shnum};
    const Elf64_Shdr& table = *std::ranges::find(sections, Elf64_Word{SHT_SYMTAB}, &Elf64_Shdr::sh_type);
    symbols = rows<Elf64_Sym>(table);
    names = bytes + sections[table.sh_link].sh_offset;
  }

  template <class Row>
  std::span<const Row> rows(const Elf64_Shdr& section) const {
    return {reinterpret_cast<const Row*>(bytes + section.sh_offset), section.sh_size / sizeof(Row)};
  }

  const char* bytes;
  std::span<const Elf64_Shdr> sections;
  std::span<const Elf64_Sym> symbols;
  const char* names;
};

bool is_constant(const Elf64_Shdr& section) {
  return (section.sh_flags & SHF_ALLOC) != 0 && section.sh_type == SHT_PROGBITS;
}

bool is_shared(const Elf64_Shdr& section) { return section.sh_type == SHT_NOBITS && section.sh_size > 0; }

Address external_symbol(std::string_view name) {
  if (name.empty() || name == "_GLOBAL_OFFSET_TABLE_") return 0;
  Address address = grid_symbol(name);
  if (address == 0) address = math_symbol(name);
  if (address == 0) violate(CUDA_ERROR_INVALID_IMAGE, "the stand-in has no device function {}", name);
  return address;
}

/// `slot` holds the symbol's address.
void relocate(const Elf64_Rela& relocation, Address place, const Address* slot) {
  const auto put = [&](auto value) { std::memcpy(pointer_to(place), &value, sizeof value); };
  const auto put_relative = [&](Address target) {
    const auto distance = static_cast<int64_t>(target + relocation.r_addend - place);
    if (distance != static_cast<int32_t>(distance)) violate(CUDA_ERROR_INVALID_IMAGE, "a symbol is out of reach");
    put(static_cast<int32_t>(distance));
  };
  switch (ELF64_R_TYPE(relocation.r_info)) {
    case R_X86_64_64: put(*slot + relocation.r_addend); break;
    case R_X86_64_PC32:
    case R_X86_64_PLT32: put_relative(*slot); break;
    case R_X86_64_GOTPCREL:
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX: put_relative(address_of(slot)); break;
    default: violate(CUDA_ERROR_INVALID_IMAGE, "unknown relocation {}", ELF64_R_TYPE(relocation.r_info));
  }
}

}  // namespace

Module::Module(std::string_view object) {
  const ObjectFile file(object);
  std::vector<size_t> offsets(file.sections.size());
  const auto lay_out = [&](auto wanted, size_t margin) {
    for (size_t i = 0; i < offsets.size(); ++i) {
      if (!wanted(file.sections[i])) continue;
      offsets[i] = round_up(size_ + margin, file.sections[i].sh_addralign);
      size_ = offsets[i] + file.sections[i].sh_size + margin;
    }
    size_ = round_up(size_, AddressSpace::kPage);
  };
  // The table of every symbol's address comes first.
  size_ = file.symbols.size() * sizeof(Address);
  lay_out(is_constant, 0);
  constant_size_ = size_;
  lay_out(is_shared, kSharedMargin);
  void* memory = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) refuse(CUDA_ERROR_OUT_OF_MEMORY);
  begin_ = address_of(memory);

  auto* slots = pointer_to<Address>(begin_);
  for (size_t i = 0; i < file.symbols.size(); ++i) {
    const Elf64_Sym& symbol = file.symbols[i];
    const std::string_view name = file.names + symbol.st_name;
    if (symbol.st_shndx >= SHN_LORESERVE) continue;
    slots[i] =
        symbol.st_shndx == SHN_UNDEF ? external_symbol(name) : begin_ + offsets[symbol.st_shndx] + symbol.st_value;
    if (name == "standin_kernels") kernels_ = pointer_to<Kernel>(slots[i]);
  }
  for (size_t i = 0; i < offsets.size(); ++i) {
    const Elf64_Shdr& section = file.sections[i];
    const Address start = begin_ + offsets[i];
    if (is_constant(section)) std::memcpy(pointer_to(start), file.bytes + section.sh_offset, section.sh_size);
    if (is_shared(section)) {
      shared_.push_back({start, section.sh_size});
      std::memset(pointer_to(start), 0xff, section.sh_size);
    }
  }
  for (const Elf64_Shdr& section : file.sections) {
    if (section.sh_type != SHT_RELA || !is_constant(file.sections[section.sh_info])) continue;
    for (const Elf64_Rela& row : file.rows<Elf64_Rela>(section)) {
      relocate(row, begin_ + offsets[section.sh_info] + row.r_offset, slots + ELF64_R_SYM(row.r_info));
    }
  }
  mprotect(memory, constant_size_, PROT_READ | PROT_EXEC);
}

Module::~Module() { munmap(pointer_to(begin_), size_); }

const Kernel* Module::find_kernel(std::string_view name) const {
  for (const Kernel* kernel = kernels_; kernel->name != nullptr; ++kernel) {
    if (kernel->name == name) return kernel;
  }
  return nullptr;
}

SharedArray* Module::find_shared(Address address) {
  if (address - begin_ >= size_) return nullptr;
  const auto after = std::ranges::upper_bound(shared_, address + kSharedMargin, {}, &SharedArray::begin);
  return after == shared_.begin() ? nullptr : &*(after - 1);
}

}  // namespace cornu::standin
