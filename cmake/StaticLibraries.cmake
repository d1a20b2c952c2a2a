# Prefers the static form of each library. A shared HDF5 would bring along libcurl and all that
# it needs, for a file driver that numtrace does not use.

find_library(NUMTRACE_STATIC_BOOST libboost_program_options.a)
if(NUMTRACE_STATIC_BOOST)
  set(Boost_USE_STATIC_LIBS ON)
endif()

find_library(DEFLATE_LIBRARY NAMES libdeflate.a deflate)

find_library(NUMTRACE_STATIC_HDF5 NAMES libhdf5_serial.a libhdf5.a)
if(NUMTRACE_STATIC_HDF5)
  find_library(NUMTRACE_SZIP NAMES libsz.a sz)
  find_library(NUMTRACE_AEC NAMES libaec.a aec)
  find_library(NUMTRACE_ZLIB NAMES libz.a z REQUIRED)
  set(needs ${NUMTRACE_SZIP} ${NUMTRACE_AEC} ${NUMTRACE_ZLIB} ${CMAKE_DL_LIBS} m)
  list(FILTER needs EXCLUDE REGEX NOTFOUND)
  add_library(HDF5::HDF5 STATIC IMPORTED)
  set_target_properties(HDF5::HDF5 PROPERTIES
    IMPORTED_LOCATION ${NUMTRACE_STATIC_HDF5}
    INTERFACE_INCLUDE_DIRECTORIES ${NUMTRACE_HEADER_hdf5_h}
    INTERFACE_LINK_LIBRARIES "${needs}")
endif()
