// Guess the next tokens from the longest earlier stretch that ends as the text now does. The model then checks them
// all in one pass, and keeps only those that it would have chosen itself.
#include "vectors.h"

typedef struct { int32_t *begin, *end, *room; } Tokens;  // a std::vector
typedef struct { uint16_t shortest, most; } Limits;

enum { LONGEST_MATCH = 32 };

float thinkact_token_cost = 0.25f;  // the time that one more token adds to a pass, as a share of the pass

void *cpp_new(size_t bytes) __asm__("_Znwm");
Tokens guess(const Limits *limits, const Tokens *text, int32_t last)
    __asm__("_Z25common_ngram_simple_draftRK26common_ngram_simple_configRKSt6vectorIiSaIiEEi");

// The chance that a match of this length goes on for one more token. It was fitted to the default model's replies.
static float chance(int64_t length) { return length / (length + 3.5f); }

Tokens guess(const Limits *limits, const Tokens *text, int32_t last) {
    const int32_t *tokens = text->begin;
    const int64_t count = text->end - text->begin;
    int64_t matched = 0, end = 0, guessed = 0;
    for (int64_t at = count - 2; at >= 0 && matched < LONGEST_MATCH; at--) {
        if (tokens[at] != last) continue;
        int64_t length = 1;
        while (length < LONGEST_MATCH && length <= at && tokens[at - length] == tokens[count - length]) length++;
        if (length > matched) matched = length, end = at + 1;
    }
    for (float all_right = chance(matched); all_right > thinkact_token_cost; all_right *= chance(matched + guessed)) {
        if (guessed == LEAST(limits->most, count - end)) break;
        guessed++;
    }
    if (!guessed) return (Tokens){0};
    int32_t *copy = memcpy(cpp_new(guessed * sizeof *copy), tokens + end, guessed * sizeof *copy);
    return (Tokens){copy, copy + guessed, copy + guessed};
}
