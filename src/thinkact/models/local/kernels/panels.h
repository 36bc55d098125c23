// What the products of every kind share. A panel has a row of weights in each lane, four values at a time.
#include "vectors.h"

// Given the intrinsic, GCC copies each sum from register to register.
#if defined(__AVX512VNNI__)
#define ADD_PRODUCTS(sum, a, b) __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))
#elif defined(__AVXVNNI__) && LANES == 8
#define ADD_PRODUCTS(sum, a, b) __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b))
#endif

enum {
    BLOCK = 32,                          // values that share a scale
    SIDES = 2,                           // vectors of rows that share one load of the activations
    ROWS = SIDES * LANES,                // of weights, in a panel
    DEPTH = 16,                          // blocks in a panel, which then fits the first cache
    TOKENS = 6,                          // the most that are multiplied as the weights are read
    AT_ONCE = LANES == 16 ? TOKENS : 4,  // tokens multiplied by a panel, for which there are registers enough
};

// What the threads share for one product.
typedef struct { atomic_long next_row; _Alignas(8) char activations[]; } Job;
typedef void Product(const Thread *thread, const Tensor *out, Job *job);
Product multiply_q4_0, multiply_q8_0, multiply_q4_k, multiply_q6_k;

#define EACH_DOT UNROLLED(t, tokens) UNROLLED(side, SIDES)

// Assembly fixes the order of the work. GCC's own order needs more registers than there are.
INLINE Whole held(Whole value) {
    __asm__ volatile("" : "+v"(value));
    return value;
}

// Without VNNI, the sum has two halves of 16 bits in each lane.
INLINE Whole with_products(Whole sum, bool is_first, Whole weights, Whole inputs) {
#ifdef ADD_PRODUCTS
    if (is_first) sum = OP(set1_epi32)(0);
    ADD_PRODUCTS(sum, weights, inputs);
#else
    const Whole products = OP(maddubs_epi16)(weights, inputs);
    if (is_first) return held(products);
    __asm__ volatile("vpaddw %1, %0, %0" : "+v"(sum) : "v"(products));
#endif
    return sum;
}

#ifdef ADD_PRODUCTS
INLINE int32_t as_sum(int low, int high) { return low + high; }
INLINE Whole as_scale(Whole twice) { return OP(srai_epi32)(twice, 16); }
INLINE Whole scaled(Whole sum, Whole scale) { return OP(mullo_epi32)(sum, scale); }
#else
INLINE int32_t as_sum(int low, int high) { return (uint16_t)low | (uint32_t)high << 16; }
INLINE Whole as_scale(Whole twice) { return twice; }
INLINE Whole scaled(Whole sum, Whole scale) { return OP(madd_epi16)(sum, scale); }
#endif

INLINE float largest(const float *values, int count) {
    __m256 most = _mm256_setzero_ps();
    UNROLLED(i, count / 8)
        most = _mm256_max_ps(most, _mm256_andnot_ps(_mm256_set1_ps(-0.0f), _mm256_loadu_ps(values + 8 * i)));
    most = _mm256_max_ps(most, _mm256_permute2f128_ps(most, most, 1));
    most = _mm256_max_ps(most, _mm256_permute_ps(most, 0x4E));
    return _mm256_max_ps(most, _mm256_permute_ps(most, 0xB1))[0];
}

// Round a block to eight bits, with `most` as 127, and return the sum of each two values.
INLINE __m256i round_block(const float *values, float most, int32_t fours[8]) {
    __m256i whole[4];
    UNROLLED(i, 4) whole[i] = _mm256_cvtps_epi32(_mm256_loadu_ps(values + 8 * i) * (most > 1e-30f ? 127 / most : 0));
    __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(whole[0], whole[1]), _mm256_packs_epi32(whole[2], whole[3]));
    bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    _mm256_storeu_si256((void *)fours, bytes);
    return _mm256_maddubs_epi16(_mm256_set1_epi8(1), bytes);
}

// Sixteen bytes of each of LANES rows, turned so that each vector has four bytes of every row.
INLINE void turn(const char *first, size_t stride, Whole out[4]) {
    Whole in[4];
    UNROLLED(i, 4) {
#define ROW(quarter) _mm_loadu_si128((const void *)(first + (4 * quarter + i) * stride))
#if LANES == 16
        in[i] = _mm512_inserti32x4(_mm512_castsi256_si512(_mm256_set_m128i(ROW(1), ROW(0))), ROW(2), 2);
        in[i] = _mm512_inserti32x4(in[i], ROW(3), 3);
#else
        in[i] = _mm256_set_m128i(ROW(1), ROW(0));
#endif
    }
    Whole a = OP(unpacklo_epi32)(in[0], in[1]), b = OP(unpacklo_epi32)(in[2], in[3]);
    Whole c = OP(unpackhi_epi32)(in[0], in[1]), d = OP(unpackhi_epi32)(in[2], in[3]);
    out[0] = OP(unpacklo_epi64)(a, b), out[1] = OP(unpackhi_epi64)(a, b);
    out[2] = OP(unpacklo_epi64)(c, d), out[3] = OP(unpackhi_epi64)(c, d);
}

// The 16-bit floats in the low half of each lane.
INLINE Floats low_halves(Whole lanes) {
#if LANES == 16
    return _mm512_cvtph_ps(_mm512_cvtepi32_epi16(lanes));
#else
    lanes &= _mm256_set1_epi32(0xFFFF);
    return _mm256_cvtph_ps(_mm_packus_epi32(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1)));
#endif
}
