#include "inject/recorder/json_writer.h"

#include <gtest/gtest.h>

#include <cmath>

namespace numtrace {
namespace {

// Stored baselines hold exactly this spelling.
TEST(JsonText, IsSpelledAsInStoredTraces) {
  std::string text;
  JsonWriter json(text);
  json.begin_object();
  json.key("numbers").begin_array();
  json.integer(-3);
  for (const double number : {1.0, 1e-5, 0.1, -HUGE_VAL, std::nan("")}) json.real(number);
  json.end_array();
  json.key("empty").begin_array();
  json.end_array();
  json.key("text").string("\"a\n[");
  json.key("flag").boolean(true);
  json.key("none").null();
  json.end_object();
  EXPECT_EQ(text, R"({"numbers":[-3,1,1e-05,0.1,"-inf","nan"],"empty":[],)"
                  R"("text":"\u0022a\u000a[","flag":true,"none":null})");
}

}  // namespace
}  // namespace numtrace
