# Names all the missing libraries at once, with the command that installs them. Under pip, CMake's
# own message for the first one would be lost in the output.

set(missing)
function(numtrace_require package header)
  string(MAKE_C_IDENTIFIER NUMTRACE_HEADER_${header} variable)
  find_path(${variable} ${header} HINTS ${ARGN} PATH_SUFFIXES include hdf5/serial)
  mark_as_advanced(${variable})
  if(NOT ${variable})
    set(missing ${missing} ${package} PARENT_SCOPE)
  endif()
endfunction()

numtrace_require(libboost-program-options-dev boost/program_options.hpp
  ${Boost_ROOT} ${BOOST_ROOT} $ENV{BOOST_ROOT})
numtrace_require(libdeflate-dev libdeflate.h)
numtrace_require(libfmt-dev fmt/format.h ${fmt_ROOT})
numtrace_require(libhdf5-dev hdf5.h ${HDF5_ROOT} $ENV{HDF5_ROOT})
numtrace_require(libhwy-dev hwy/highway.h)
numtrace_require(libtomlplusplus-dev toml++/toml.h)
numtrace_require(libutfcpp-dev utf8cpp/utf8.h)
numtrace_require(libxxhash-dev xxhash.h)
numtrace_require(nlohmann-json3-dev nlohmann/json.hpp ${nlohmann_json_ROOT})

if(missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR
    "numtrace needs libraries that are not installed. On Debian or Ubuntu:\n"
    "  sudo apt-get install ${missing}\n"
    "Or, on any Linux and without root, build a wheel with a toolchain that is fetched for it:\n"
    "  scripts/package && pip install dist/numtrace-*.whl\n")
endif()

# xxHash is used as a header, from several targets.
include_directories(SYSTEM ${NUMTRACE_HEADER_xxhash_h})
