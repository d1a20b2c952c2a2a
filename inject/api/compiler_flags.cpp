#include "inject/api/compiler_flags.h"

#include <dlfcn.h>
#include <elf.h>
#include <link.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <vector>

#include "util/text.h"

namespace numtrace::api {
namespace {

// Reading more debugging information than this would hold the program up.
constexpr uint64_t kMostSectionBytes = uint64_t{64} << 20U;

template <typename Container>
bool read_into(FILE* file, uint64_t offset, Container& items) {
  return fseeko(file, static_cast<off_t>(offset), SEEK_SET) == 0 &&
         fread(items.data(), sizeof items[0], items.size(), file) == items.size();
}

std::string section_bytes(FILE* file, const Elf64_Shdr& section) {
  if (section.sh_type == SHT_NOBITS || (section.sh_flags & SHF_COMPRESSED) != 0) return {};
  std::string bytes(std::min(section.sh_size, kMostSectionBytes), '\0');
  return read_into(file, section.sh_offset, bytes) ? bytes : std::string();
}

// Empty if there is no such section.
std::string named_section(FILE* file, std::string_view name) {
  std::vector<Elf64_Ehdr> header(1);
  if (!read_into(file, 0, header) || header[0].e_shentsize != sizeof(Elf64_Shdr)) return {};
  std::vector<Elf64_Shdr> sections(header[0].e_shnum);
  if (header[0].e_shstrndx >= sections.size() || !read_into(file, header[0].e_shoff, sections)) {
    return {};
  }
  const std::string names = section_bytes(file, sections[header[0].e_shstrndx]);
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_name < names.size() && &names[section.sh_name] == name) {
      return section_bytes(file, section);
    }
  }
  return {};
}

// Definitions and paths stay out: they say nothing of numerics, and may be private.
std::string code_generation_flags(std::string_view command) {
  std::string flags;
  for (const std::string_view word : split(command, ' ')) {
    const bool affects_code = word.starts_with("-O") || word.starts_with("-f") ||
                              word.starts_with("-m") || word.starts_with("-std=");
    const bool is_noise = word.starts_with("-frecord-") || word.ends_with("unwind-tables") ||
                          word.find('/') != std::string_view::npos;
    if (affects_code && !is_noise) flags.append(flags.empty() ? "" : " ").append(word);
  }
  return flags;
}

}  // namespace

std::string binary_holding(const void* address) {
  Dl_info symbol{};
  link_map* binary = nullptr;
  if (dladdr1(address, &symbol, reinterpret_cast<void**>(&binary), RTLD_DL_LINKMAP) == 0) return {};
  return *binary->l_name != '\0' ? binary->l_name : "/proc/self/exe";
}

std::set<std::string> recorded_compiler_flags(const std::string& binary) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(fopen(binary.c_str(), "rbe"), fclose);
  std::set<std::string> found;
  if (!file) return found;
  const std::string commands = named_section(file.get(), ".GCC.command.line");
  const std::string strings = commands.empty() ? named_section(file.get(), ".debug_str") : commands;
  for (const std::string_view text : split(strings, '\0')) {
    if (text.find("-fbuilding-libgcc") != text.npos) continue;  // Start-up code, not the program's.
    const bool is_producer = text.starts_with("GNU C") || text.find("clang version") != text.npos;
    if (is_producer || !commands.empty()) found.insert(code_generation_flags(text));
  }
  found.erase("");
  return found;
}

}  // namespace numtrace::api
