#pragma once

// Which names and words stand for secrets.

#include <cstdint>
#include <string_view>

namespace numtrace {

enum class Secrecy : uint8_t {
  none,
  likely,   // HF_TOKEN_WRITE, but also --token-dropout: the value decides.
  certain,  // --hf-token
  several,  // --api-keys
};

// Of an option, a variable or a key.
Secrecy secrecy_of(std::string_view name);

// Whether a value under a name of this kind is to be taken out.
bool is_secret(Secrecy secrecy, std::string_view value);

// A word shaped like a well-known service's token.
bool looks_like_token(std::string_view word);

bool is_alphanumeric(char c);

}  // namespace numtrace
