// Q4_K and Q6_K. A superblock has 256 values, and whole-number scales for its parts, so it is summed exactly.
#include "panels.h"

enum { SUPER = 256, Q4_K_BYTES = 144, Q6_K_BYTES = 210 };
enum {
    STREAMED = 2,  // the most tokens that are multiplied as the weights are read
    APART = 16,    // rows between lanes: each lane then reads one long stretch, and memory serves many at once
    AHEAD = 640,   // bytes
};

typedef struct {
    int32_t fours[64];
    union {
        int16_t of_parts[8];  // Q4_K: the sum of each part, which its minimum multiplies
        int32_t words[16];    // Q6_K: what each part's sum starts from, since a weight is stored 32 too high
    } sums;
    float scale;
} SuperActivations;

typedef struct { Whole of_parts[16], minimums[4]; Floats whole, of_minimums; } Scales;  // two minimums to a lane
typedef struct { Whole fours[64][SIDES]; Scales scales[SIDES]; } SuperWeights;

INLINE void quantise_super(const float *values, SuperActivations *out, int bits) {
    const float most = largest(values, SUPER);
    EACH(i, SUPER / BLOCK) {
        __m256i pairs = round_block(values + BLOCK * i, most, out->fours + 8 * i);
        pairs = _mm256_add_epi16(pairs, _mm256_shuffle_epi32(pairs, 0x4E));
        const __v16hi sums = (__v16hi)_mm256_add_epi16(pairs, _mm256_shuffle_epi32(pairs, 0xB1));
        if (bits == 4) out->sums.of_parts[i] = sums[0] + sums[1] + sums[8] + sums[9];
        else UNROLLED(half, 2) out->sums.words[2 * i + half] = as_sum(-32 * sums[8 * half], -32 * sums[8 * half + 1]);
    }
    out->scale = most / 127;
}

// Two of each lane's four bytes, as the lane's two signed halves.
INLINE Whole halves_of(Whole bytes, int low, int high) {
    const __m128i first = _mm_setr_epi32(0, 0x04040404, 0x08080808, 0x0C0C0C0C);
    const __m128i places = _mm_add_epi8(first, _mm_set1_epi32(low * 0x0101 + high * 0x01010000));
    return OP(srai_epi16)(OP(shuffle_epi8)(bytes, EVERY_QUARTER(places)), 8);
}

// The bits of each byte from `lowest` on, which may be negative, under a mask.
INLINE Whole bits_of(Whole bytes, int lowest, int mask) {
    return (lowest < 0 ? OP(slli_epi16)(bytes, -lowest) : OP(srli_epi16)(bytes, lowest)) & OP(set1_epi8)(mask);
}

INLINE void unpack_scales(const char *first, size_t stride, int bits, Scales *out) {
    Whole head[4];
    if (bits == 4) {
        turn(first, stride, head);
        out->whole = low_halves(head[0]);
        out->of_minimums = low_halves(OP(srli_epi32)(head[0], 16));
        const Whole scales[2] = {bits_of(head[1], 0, 63), bits_of(head[3], 0, 15) | bits_of(head[1], 2, 48)};
        const Whole minimums[2] = {bits_of(head[2], 0, 63), bits_of(head[3], 4, 15) | bits_of(head[2], 2, 48)};
        UNROLLED(i, 8) out->of_parts[i] = as_scale(halves_of(scales[i / 4], i % 4, i % 4));
        UNROLLED(i, 4) out->minimums[i] = halves_of(minimums[i / 2], i % 2 * 2, i % 2 * 2 + 1);
    } else {
        turn(first + Q6_K_BYTES - 16, stride, head);
        out->whole = low_halves(OP(srli_epi32)(head[3], 16));
        turn(first + 192, stride, head);
        UNROLLED(i, 16) out->of_parts[i] = as_scale(halves_of(head[i / 4], i % 4, i % 4));
    }
}

// Each quarter of a superblock is read as two pieces of 16 bytes. The low and the high halves of those bytes each
// hold 16 values, whose first four has this place.
INLINE int place_of(int quarter, int piece, int half, int bits) {
    return bits == 4 ? 16 * quarter + 4 * piece + 8 * half : quarter / 2 * 32 + quarter % 2 * 4 + 8 * piece + 16 * half;
}

#define PLACE place_of(quarter, piece, half, bits)

typedef struct { Whole low[4], high[4]; } Piece;

INLINE void read_piece(const char *first, size_t stride, int quarter, int piece, int bits, Piece *out) {
    const char *coming = first + AHEAD + quarter * PARTS(bits == 4 ? Q4_K_BYTES : Q6_K_BYTES, 4);
    UNROLLED(r, LANES / 2) __builtin_prefetch(coming + (piece * LANES / 2 + r) * stride, 0, 2);
    if (bits == 4) return turn(first + 16 + 32 * quarter + 16 * piece, stride, out->low);
    if (!piece) turn(first + 128 + 16 * quarter, stride, out->high);
    turn(first + quarter / 2 * 64 + quarter % 2 * 16 + 32 * piece, stride, out->low);
}

INLINE Whole four_of(const Piece *read, int piece, int half, int i, int bits) {
    const Whole low = bits_of(read->low[i], 4 * half, 15);
    if (bits == 4) return low;
    return low | bits_of(read->high[i], 2 * piece + 4 * half - 4, 48);
}

INLINE void add_total(Whole total, const Scales *scales, const SuperActivations *in, int bits, Floats *sum) {
    Floats value = OP(cvtepi32_ps)(total) * scales->whole;
    if (bits == 4) {
        Whole under = OP(set1_epi32)(0);
        UNROLLED(i, 4)
            under = OP(add_epi32)(under, OP(madd_epi16)(scales->minimums[i], OP(set1_epi32)(in->sums.words[i])));
        value = OP(fnmadd_ps)(OP(cvtepi32_ps)(under), scales->of_minimums, value);
    }
    *sum = OP(fmadd_ps)(value, OP(set1_ps)(in->scale), *sum);
}

// With a few tokens, weights are used as they are unpacked.
INLINE void stream_super(const char *first, size_t stride, const SuperActivations *in, int tokens, int bits,
                         int side, Floats sums[][SIDES]) {
    Scales scales;
    Piece read;
    Whole totals[TOKENS] = {0}, dots[TOKENS][2];
#define EACH_HALF UNROLLED(half, 2) UNROLLED(t, tokens)
    unpack_scales(first, stride, bits, &scales);
    ROLLED(quarter, 4) UNROLLED(piece, 2) {
        read_piece(first, stride, quarter, piece, bits, &read);
        if (bits == 6) EACH_HALF dots[t][half] = OP(set1_epi32)(in[t].sums.words[PLACE / 4]);
        UNROLLED(i, 4) UNROLLED(half, 2) {
            const Whole four = held(four_of(&read, piece, half, i, bits));
            UNROLLED(t, tokens) dots[t][half] =
                with_products(dots[t][half], bits == 4 && !piece && !i, four, OP(set1_epi32)(in[t].fours[PLACE + i]));
        }
        if (bits == 6 || piece) EACH_HALF {
            const Whole scale = scales.of_parts[bits == 4 ? 2 * quarter + half : PLACE / 4];
            totals[t] = held(OP(add_epi32)(totals[t], scaled(dots[t][half], scale)));
        }
    }
    UNROLLED(t, tokens) add_total(totals[t], &scales, in + t, bits, &sums[t][side]);
}

INLINE void unpack_super(const char *first, size_t stride, int bits, int side, SuperWeights *out) {
    Piece read;
    unpack_scales(first, stride, bits, out->scales + side);
    ROLLED(quarter, 4) UNROLLED(piece, 2) {
        read_piece(first, stride, quarter, piece, bits, &read);
        UNROLLED(i, 4) UNROLLED(half, 2) out->fours[PLACE + i][side] = four_of(&read, piece, half, i, bits);
    }
}

// Without VNNI, the 16-bit sums of Q6_K may wrap on the way, but a part's whole sum fits.
INLINE void add_super(const SuperWeights *weights, const SuperActivations *in, int tokens, int bits,
                      Floats sums[][SIDES]) {
    const int parts = bits == 4 ? 8 : 16, length = 64 / parts;
    Whole totals[TOKENS][SIDES], dots[TOKENS][SIDES];
    EACH_DOT totals[t][side] = OP(set1_epi32)(0);
    ROLLED(part, parts) {
        if (bits == 6) EACH_DOT dots[t][side] = OP(set1_epi32)(in[t].sums.words[part]);
        UNROLLED(i, length) {
            Whole four[SIDES];
            UNROLLED(side, SIDES) four[side] = held(weights->fours[part * length + i][side]);
            UNROLLED(t, tokens) {
                const Whole input = held(OP(set1_epi32)(in[t].fours[part * length + i]));
                UNROLLED(side, SIDES) dots[t][side] = with_products(dots[t][side], bits == 4 && !i, four[side], input);
            }
        }
        EACH_DOT totals[t][side] =
            held(OP(add_epi32)(totals[t][side], scaled(dots[t][side], weights->scales[side].of_parts[part])));
    }
    EACH_DOT add_total(totals[t][side], weights->scales + side, in + t, bits, &sums[t][side]);
}

INLINE void super_rows(const Tensor *out, int64_t row, int64_t apart, const SuperActivations *in, int bits) {
    const Tensor *matrix = out->source[0];
    const int64_t stride = apart * matrix->stride[1], bytes = bits == 4 ? Q4_K_BYTES : Q6_K_BYTES;
    const int64_t tokens = out->size[1];
    Floats sums[tokens][SIDES];
    memset(sums, 0, sizeof sums);
#define FIRST (matrix->data + row * matrix->stride[1] + side * LANES * stride + b * bytes)
    UNROLLED(less, STREAMED) if (tokens == STREAMED - less) ROLLED(side, SIDES) EACH(b, matrix->size[0] / SUPER)
        stream_super(FIRST, stride, in + b * tokens, STREAMED - less, bits, side, sums);
    if (tokens > STREAMED) EACH(b, matrix->size[0] / SUPER) {
        SuperWeights weights;
        ROLLED(side, SIDES) unpack_super(FIRST, stride, bits, side, &weights);
        for (int64_t t = 0, live; t < tokens; t += live, in += live) {
            live = LEAST(AT_ONCE, tokens - t);
            UNROLLED(less, AT_ONCE) if (live == AT_ONCE - less) add_super(&weights, in, AT_ONCE - less, bits, sums + t);
        }
    }
    EACH(t, tokens) EACH(r, ROWS)
        ((float *)(out->data + t * out->stride[1]))[row + r * apart] = sums[t][r / LANES][r % LANES];
}

INLINE void multiply_superblocks(const Thread *thread, const Tensor *out, Job *job, int bits) {
    const Tensor *values = out->source[1];
    SuperActivations *in = (SuperActivations *)job->activations;
    for (int64_t b = thread->number; b < values->size[0] / SUPER; b += thread->count) EACH(t, out->size[1])
        quantise_super((float *)(values->data + t * values->stride[1]) + b * SUPER, in + b * out->size[1] + t, bits);
    ggml_barrier(thread->pool);
    int64_t apart = APART;  // or less, so that every thread has several turns
    while (apart > 1 && (out->size[0] % (apart * ROWS) || out->size[0] < 4 * apart * ROWS * thread->count)) apart--;
    for (int64_t start; (start = atomic_fetch_add(&job->next_row, apart * ROWS)) < out->size[0];)
        EACH(i, apart) super_rows(out, start + i, apart, in, bits);
}

void multiply_q4_k(const Thread *thread, const Tensor *out, Job *job) { multiply_superblocks(thread, out, job, 4); }
void multiply_q6_k(const Thread *thread, const Tensor *out, Job *job) { multiply_superblocks(thread, out, job, 6); }
