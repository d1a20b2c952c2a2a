# Writes OUTPUT, the C++ source that defines python_sources() as the texts of FILES.
foreach(file IN LISTS FILES)
  cmake_path(GET file STEM name)
  file(READ "${file}" text)
  string(APPEND entries "    {\"${name}\", R\"python(${text})python\"},\n")
endforeach()

file(WRITE "${OUTPUT}" "#include \"inject/torch/python_sources.h\"

std::span<const numtrace::torch::PythonSource> numtrace::torch::python_sources() {
  static constexpr PythonSource kSources[] = {
${entries}  };
  return kSources;
}
")
